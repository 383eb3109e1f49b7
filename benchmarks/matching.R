# Rscript matching.R DRAW.csv ...: logistic matching by MatchIt and glm.
# Prints the estimate and the CPU seconds for each draw.
library(MatchIt)

estimate <- function(draw) {
  found <- matchit(rhc ~ . - dth30, draw, link = "linear.logit", caliper = 0.2, m.order = "largest")
  coef(summary(glm(dth30 ~ ., binomial, draw[found$weights > 0, ])))["rhc", "Estimate"]
}

draws <- lapply(commandArgs(TRUE), read.csv)
invisible(estimate(draws[[1]]))  # loading packages is no part of its time
for (draw in draws) {
  used <- system.time(found <- estimate(draw))
  cat(sprintf("%.10f,%f\n", found, used[["user.self"]] + used[["sys.self"]]))
}
