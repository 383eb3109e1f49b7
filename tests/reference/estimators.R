# Writes estimators.json: what R's glm, sandwich and tmle give.
#
#   python tests/reference/estimators_data.py DIR && Rscript tests/reference/estimators.R DIR
#
# Needs r-tmle, r-sandwich and r-jsonlite from conda-forge.
suppressMessages({library(tmle); library(sandwich); library(jsonlite)})
folder <- commandArgs(TRUE)[1]
pair <- function(estimate, variance) list(estimate = estimate, se = sqrt(variance))

targeted <- function(y, a, w, q, g, family, ...) {
  fit <- tmle(y, a, w, Qform = q, gform = g, family = family, cvQinit = FALSE, ...)$estimates
  found <- list(ate = pair(fit$ATE$psi, fit$ATE$var.psi), att = pair(fit$ATT$psi, fit$ATT$var.psi))
  if (family == "gaussian") return(found)
  c(found, list(log_rr = pair(fit$RR$log.psi, fit$RR$var.log.psi),
                log_or = pair(fit$OR$log.psi, fit$OR$var.log.psi)))
}

nhefs <- read.csv(file.path(folder, "nhefs.csv"))
terms <- paste("sex + race + age + I(age^2) + factor(education) + smokeintensity +",
               "I(smokeintensity^2) + smokeyrs + I(smokeyrs^2) + factor(exercise) +",
               "factor(active) + wt71 + I(wt71^2)")
w <- nhefs[all.vars(as.formula(paste("~", terms)))]
a <- nhefs$qsmk
y <- nhefs$wt82_71
g <- fitted(glm(paste("qsmk ~", terms), binomial, nhefs))
outcome <- lm(paste("wt82_71 ~ qsmk + qsmk:smokeintensity +", terms), nhefs)
m1 <- predict(outcome, transform(nhefs, qsmk = 1))
m0 <- predict(outcome, transform(nhefs, qsmk = 0))
scores <- m1 - m0 + a * (y - m1) / g - (1 - a) * (y - m0) / (1 - g)
weighted <- function(weights) {
  fit <- lm(y ~ a, weights = weights)
  pair(coef(fit)[["a"]], vcovHC(fit, "HC0")["a", "a"])
}
stabilised <- ifelse(a == 1, mean(a) / g, mean(1 - a) / (1 - g))
limits <- quantile(stabilised, c(0.05, 0.95))
steep <- read.csv(file.path(folder, "steep.csv"))
# tmle bounds each arm's probability from below only, so give it scores bounded on both sides.
bound <- 5 / sqrt(nrow(steep)) / log(nrow(steep))
steep_g <- pmin(pmax(fitted(glm(A ~ W1 + W2, binomial, steep)), bound), 1 - bound)

write_json(list(
  versions = list(R = R.version.string, tmle = as.character(packageVersion("tmle"))),
  ipw = weighted(stabilised),
  ipw_truncated = weighted(pmin(pmax(stabilised, limits[1]), limits[2])),
  ipw_att = weighted(ifelse(a == 1, 1, g / (1 - g))),
  gcomp = mean(m1 - m0),
  aipw = pair(mean(scores), var(scores) / length(y)),
  tmle = targeted(y, a, w, paste("Y ~ A + A:smokeintensity +", terms), paste("A ~", terms), "gaussian"),
  tmle_weighted = targeted(y, a, w, paste("Y ~ A + A:smokeintensity +", terms), paste("A ~", terms),
                           "gaussian", target.gwt = TRUE)["ate"],
  tmle_death = targeted(nhefs$death, a, w, paste("Y ~ A +", terms), paste("A ~", terms), "binomial"),
  tmle_steep = targeted(steep$Y, steep$A, steep[c("W1", "W2")], "Y ~ A + W2", NULL, "gaussian",
                        g1W = steep_g)["ate"]
), "tests/reference/estimators.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
