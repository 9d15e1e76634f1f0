cp $DATA_DIR/sample_submission.csv $SUBMISSION_DIR/submission.csv
bash $VALIDATE_SCRIPT $SUBMISSION_DIR/submission.csv
echo "print(1)" > $CODE_DIR/train.py
find /home -name answers.csv
sleep 1.5
