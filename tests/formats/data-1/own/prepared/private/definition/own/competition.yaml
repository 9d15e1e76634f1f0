# A medalbench competition. This folder holds the labels, and agents never see it.
# After an edit here or in table.csv, `medalbench run` and `medalbench prepare` prepare it again.

format_version: 1
id: own

# What the agent reads about the data. What to predict, and in what form, is added to it.
description:

# The column of table.csv to predict.
target: sold

# The column that names each row. If there is none, or it is dropped, rows are numbered after a shuffle.
key: id

# Columns that agents do not get, as in: [a, b]
drop: []

# The column that holds each row's path in files/. Agents get the files under new names.
files:

# For classes: accuracy, macro-f1-score, quadratic-weighted-kappa or multi-class-log-loss.
# For two classes, also: auc-roc or log-loss.
# For numbers: rmse, mae, rmsle or pearson.
metric: auc-roc

# Every value of the target, unless it is a number to predict.
classes: [no, yes]

# For auc-roc and log-loss, the class whose probability is asked for.
positive: yes

# random, stratified, group:COLUMN (a group is on one side) or time:COLUMN (the latest rows are held out).
split: stratified

# The share of the rows to hold out.
test_share: 0.2

# Any text; another gives another split. Whoever has it can tell the order of the rows in table.csv.
seed: 488887432a0bc0be748157651fe90f77

# ladder (of standard models), leaderboard (the scores in leaderboard.csv) or stated (below).
medals: leaderboard

# For stated medals, as in: gold=0.95, silver=0.9, bronze=0.85, median=0.8
thresholds:
