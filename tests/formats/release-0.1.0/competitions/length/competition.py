from medalbench.define import Competition, Context, Medals, Metric, Number


def prepare(ctx: Context) -> None:
    import pandas as pd

    with (ctx.download / "fish.csv").open() as file:
        train, test = ctx.split(pd.read_csv(file), 0.25)
    test = test.assign(id=range(len(test)))
    ctx.public.write_table("train.csv", train)
    ctx.public.write_table("test.csv", test.drop(columns="length"))
    ctx.public.write_table("sample_submission.csv", test[["id"]].assign(length=40))
    ctx.private.write_table("answers.csv", test[["id", "length"]])


def relative_error(truth, predicted) -> float:
    return (abs(predicted - truth) / truth).mean()


COMPETITION = Competition(
    task="For each fish in test.csv, predict its length from its weight.",
    key="id",
    columns={"length": Number(minimum=0)},
    metric=Metric("mean-relative-error", relative_error, lower_is_better=True),
    prepare=prepare,
    medals=Medals(gold=0.05, silver=0.1, bronze=0.5, median=0.8),
)
