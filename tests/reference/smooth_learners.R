# Writes smooth_learners.json: synthetic data, and what glmnet, polspline and earth make of them.
# Run in this folder: Rscript smooth_learners.R
suppressMessages({
  library(glmnet); library(polspline); library(earth); library(jsonlite)
})
set.seed(1)
uniform <- function(n, p) matrix(round(runif(n * p, -2, 2), 2), n)

path <- function(n, p, family) {
  x <- uniform(n, p)
  x[, 2] <- round(10 * (x[, 1] + x[, 2]) + 50)
  signal <- x[, 1] + (x[, 2] - 50) / 20 - x[, 3]
  y <- if (family == "binomial") rbinom(n, 1, plogis(signal)) else round(signal + rnorm(n), 2)
  fit <- glmnet(x, y, family, control = list(thresh = 1e-14))
  steps <- seq(1, length(fit$lambda), by = 8)
  list(
    x = x, y = y, steps = steps - 1, penalties = fit$lambda[steps],
    intercepts = unname(fit$a0[steps]), slopes = unname(t(as.matrix(fit$beta[, steps])))
  )
}

x <- uniform(600, 5)
new_x <- uniform(200, 5)
surface <- function(x) x[, 1] + 2 * pmax(x[, 2], 0) + x[, 1] * x[, 3] - x[, 3] - 1
y <- round(surface(x) + rnorm(600), 2)
event <- rbinom(600, 1, plogis(surface(x)))
lasso <- function(y, family) {
  c(predict(cv.glmnet(x, y, family = family), new_x, s = "lambda.min", type = "response"))
}
splines <- polymars(y, x)

write_json(list(
  paths = list(
    linear = path(80, 8, "gaussian"), logistic = path(80, 8, "binomial"),
    wide_linear = path(30, 100, "gaussian"), wide_logistic = path(30, 100, "binomial")
  ),
  x = x, y = y, event = event, new_x = new_x, truth = surface(new_x),
  glmnet_linear = lasso(y, "gaussian"), glmnet_logistic = lasso(event, "binomial"),
  polymars = c(predict(splines, x = new_x)), polymars_size = splines$model.size,
  polyclass = ppolyclass(cov = new_x, fit = polyclass(event, x, cv = 5))[, 2],
  earth = c(predict(earth(x, y, degree = 2), new_x))
), "smooth_learners.json", digits = I(7), auto_unbox = TRUE)
