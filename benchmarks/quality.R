# Fits the named learners of SuperLearner to every NAME.csv in a folder, and writes NAME.r.csv with
# their predictions for the rows where train is 0. Called by quality.py.
suppressMessages({
  library(SuperLearner); library(glmnet); library(polspline); library(randomForest); library(xgboost)
})
# SL.polymars passes weights, which spoil polymars's pruning and would make it too easy to beat.
mars <- function(Y, X, newX, family, ...) {
  if (family$family == "binomial") return(SL.polymars(Y, X, newX, family, ...))
  list(pred = predict(polymars(Y, X), x = newX))
}
learners <- list(glm = SL.glm, lasso = SL.glmnet, mars = mars,
                 random_forest = SL.randomForest, xgboost = SL.xgboost)[commandArgs(TRUE)[-1]]
set.seed(1)
for (file in list.files(commandArgs(TRUE)[1], "^[^.]*\\.csv$", full.names = TRUE)) {
  data <- read.csv(file)
  train <- data$train == 1
  x <- data[-(1:2)]
  family <- if (all(data$y %in% 0:1)) binomial() else gaussian()
  predictions <- lapply(learners, function(learner) tryCatch({
    capture.output(fit <- suppressWarnings(learner(
      Y = data$y[train], X = x[train, ], newX = x[!train, ], family = family,
      obsWeights = rep(1, sum(train)), id = seq_len(sum(train)))))
    c(fit$pred)
  }, error = function(error) rep(NA, sum(!train))))
  write.csv(data.frame(predictions), sub("csv$", "r.csv", file), row.names = FALSE)
}
