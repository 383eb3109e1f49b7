# Writes marker_learners.json: synthetic data, and what glmnet, MASS and e1071 make of them.
# Run in this folder: Rscript marker_learners.R
suppressMessages({
  library(glmnet); library(MASS); library(e1071); library(jsonlite)
})
set.seed(1)

people <- function(n, p) {
  x <- round(matrix(rnorm(n * p), n) + rnorm(n), 1)
  x[, 2] <- 50 + 10 * x[, 2]
  signal <- x[, 1] - (x[, 2] - 50) / 10 + x[, 3] / 2 + x[, 4] / 4
  list(x = x, y = round(signal + rnorm(n), 2), event = rbinom(n, 1, plogis(signal)),
       fold = rep_len(1:10, n), new_x = x[1:15, ] + 0.3)
}

relaxed <- function(data, y, family) {
  fit <- glmnet(data$x, y, family = family)
  grid <- max(fit$lambda) * 10^seq(0, if (nrow(data$x) < ncol(data$x)) -2 else -4, length.out = 100)
  tuned <- cv.glmnet(data$x, y, family = family, relax = TRUE, path = TRUE, foldid = data$fold,
                     lambda = grid, control = list(thresh = 1e-12))
  list(penalty = tuned$relaxed$lambda.min, share = tuned$relaxed$gamma.min,
       predictions = c(predict(tuned, data$new_x, s = "lambda.min", gamma = "gamma.min",
                               type = "response")))
}

long <- people(200, 10)
wide <- people(40, 50)
long$relaxed_linear <- relaxed(long, long$y, "gaussian")
long$relaxed_logistic <- relaxed(long, long$event, "binomial")
long$relaxed_probability <- relaxed(long, long$event, "gaussian")
wide$relaxed_linear <- relaxed(wide, wide$y, "gaussian")

long <- within(long, {
  ridge <- local({
    fit <- lm.ridge(y ~ x, lambda = seq(1, 20, 0.1))
    best <- which.min(fit$GCV)
    list(penalty = fit$lambda[best], predictions = c(cbind(1, new_x) %*% coef(fit)[best, ]))
  })
  lda <- unname(predict(lda(x, event, method = "mle"), new_x)$posterior[, "1"])
  qda <- unname(predict(qda(x, event, method = "mle"), new_x)$posterior[, "1"])
  svm_linear <- unname(predict(svm(x, y, type = "nu-regression", nu = 0.5), new_x))
  # Its calibration folds are random, so this is the mean of many fits.
  svm_probability <- unname(rowMeans(replicate(50, {
    fit <- svm(x, factor(event), type = "nu-classification", nu = 0.5, probability = TRUE)
    attr(predict(fit, new_x, probability = TRUE), "probabilities")[, "1"]
  })))
})
write_json(list(long = long, wide = wide), "marker_learners.json", digits = 7, auto_unbox = TRUE)
