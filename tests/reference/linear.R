# Writes linear.json: what R's lm, glm, ivreg and sandwich give.
#
#   python tests/reference/estimators_data.py DIR && Rscript tests/reference/linear.R DIR
#
# Needs r-ivreg, r-sandwich and r-jsonlite from conda-forge.
suppressMessages({library(ivreg); library(sandwich); library(jsonlite)})
d <- read.csv(file.path(commandArgs(TRUE)[1], "hospitals.csv"))[1:900, ]
d$ward <- 0:899 %/% 30

errors <- function(fit) {
  se <- function(covariance) sqrt(covariance["A", "A"])
  list(estimate = coef(fit)[["A"]], classical = se(vcov(fit)), hc0 = se(vcovHC(fit, type = "HC0")),
       robust = se(vcovHC(fit, type = "HC1")), clustered = se(vcovCL(fit, d$ward, type = "HC1")))
}
d$score <- fitted(glm(A ~ W1 + W2, binomial, d))
strata <- split(d, cut(d$score, quantile(d$score, 0:5 / 5), include.lowest = TRUE))
within <- sapply(strata, function(rows) {
  fit <- lm(Y ~ A + W1 + W2, rows)
  nrow(rows) / nrow(d) * c(coef(fit)[["A"]], sqrt(vcovHC(fit, type = "HC0")["A", "A"]))
})
two_stage <- function(formula) {
  fit <- ivreg(formula, data = d)
  c(errors(fit), f = summary(fit)$diagnostics["Weak instruments", "statistic"])
}
write_json(list(
  ols = errors(lm(Y ~ A + W1 + W2, d)),
  iptw = errors(lm(Y ~ A + W1 + W2, d, weights = ifelse(A == 1, 1 / score, 1 / (1 - score)))),
  stratified = list(estimate = sum(within[1, ]), hc0 = sqrt(sum(within[2, ]^2))),
  plain = two_stage(Y ~ A | Z),
  adjusted = two_stage(Y ~ A + W1 + W2 | Z + W1 + W2)
), "tests/reference/linear.json", auto_unbox = TRUE, digits = NA, pretty = TRUE)
