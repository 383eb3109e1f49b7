# Makes trees.csv: synthetic data, and SuperLearner's forest and xgboost fitted to its `train` rows.
# Run from this folder: Rscript trees.R
suppressMessages({library(SuperLearner); library(randomForest); library(xgboost)})
set.seed(1)
n <- 600
x <- data.frame(matrix(sample(0:999, n * 12, replace = TRUE), n))
u <- x / 1000
signal <- 10 * sin(pi * u$X1 * u$X2) + 20 * (u$X3 - 0.5)^2 + 10 * u$X4 + 5 * (u$X5 > 0.6)
y <- round(signal + rnorm(n), 2)
a <- rbinom(n, 1, plogis((signal - 15) / 3))
train <- seq_len(n) <= 350

fit <- function(learner, target, family, ...) {
  round(learner(target[train], x[train, ], x, family, obsWeights = rep(1, sum(train)), ...)$pred, 5)
}
write.csv(row.names = FALSE, quote = FALSE, file = "trees.csv", data.frame(
  x, y, a, train = as.integer(train),
  forest_y = fit(SL.randomForest, y, gaussian(), ntree = 10000),
  forest_a = fit(SL.randomForest, a, binomial(), ntree = 10000),
  xgboost_y = fit(SL.xgboost, y, gaussian()),
  xgboost_a = fit(SL.xgboost, a, binomial())
))
