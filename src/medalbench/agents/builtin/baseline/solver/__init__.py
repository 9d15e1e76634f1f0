"""The baseline agent: scikit-learn on tables, text and small images. It knows no competition."""
