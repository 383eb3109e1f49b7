# Prints the CPU seconds of the five estimators on one draw, then each estimate and its SE.
suppressMessages({library(ivreg); library(sandwich)})
d <- read.csv(commandArgs(TRUE)[1])
model <- fev1 ~ antibiotics + bmi + years + admitted
effect <- function(fit, covariance = sandwich(fit)) c(coef(fit)[[2]], sqrt(covariance[2, 2]))

five <- function() {
  plain <- lm(model, d)
  d$score <- fitted(glm(antibiotics ~ bmi + years + admitted, binomial, d))
  d$weight <- ifelse(d$antibiotics == 1, 1 / d$score, 1 / (1 - d$score))
  strata <- split(d, cut(d$score, quantile(d$score, 0:5 / 5), include.lowest = TRUE))
  within <- sapply(strata, function(rows) nrow(rows) / nrow(d) * effect(lm(model, rows)))
  c(
    effect(plain, vcov(plain)),
    effect(lm(model, d, weights = weight)),
    sum(within[1, ]), sqrt(sum(within[2, ]^2)),
    effect(ivreg(fev1 ~ antibiotics | sputum, data = d)),
    effect(ivreg(fev1 ~ antibiotics + bmi + years + admitted | sputum + bmi + years + admitted, data = d))
  )
}
found <- five()
seconds <- min(replicate(3, sum(system.time(five())[1:2])))
cat(sprintf("%.15g", c(seconds, found)))
