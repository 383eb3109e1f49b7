# Writes matching.json: what R's MatchIt, glm and sandwich give.
#
#   python tests/reference/matching_data.py DIR && Rscript tests/reference/matching.R DIR
suppressMessages({library(MatchIt); library(sandwich); library(jsonlite)})
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))

# Rows count from 0, and pairs are in the order of their treated rows.
match_on <- function(formula, data, caliper = 0.2) {
  found <- matchit(formula, data, link = "linear.logit", caliper = caliper, m.order = "largest")
  kept <- !is.na(found$match.matrix[, 1])
  balance <- summary(found, standardize = TRUE)
  list(
    treated = as.integer(rownames(found$match.matrix)[kept]) - 1,
    controls = as.integer(found$match.matrix[kept, 1]) - 1,
    rows = match_data(found, data = data),
    gaps = lapply(balance[c("sum.all", "sum.matched")], function(table) table[, 1] - table[, 2])
  )
}

# The contrast averaged over the matched treated, by the delta method.
effect <- function(formula, family, rows, on_risks = FALSE, cluster = NULL) {
  fit <- glm(formula, family, rows, control = list(epsilon = 1e-14, maxit = 50))
  world <- function(a) model.matrix(formula, transform(rows, qsmk = a))[rows$qsmk == 1, ]
  link <- if (on_risks) plogis else identity
  contrast <- function(b) mean(link(world(1) %*% b) - link(world(0) %*% b))
  gradient <- sapply(seq_along(coef(fit)), function(k) {
    step <- 1e-7 * (seq_along(coef(fit)) == k)
    (contrast(coef(fit) + step) - contrast(coef(fit) - step)) / 2e-7
  })
  variance <- switch(if (is.null(cluster)) "none" else cluster,
    none = vcov(fit),
    subclass = vcovCL(fit, rows$subclass, type = "HC1"),
    by_jackknife(fit, rows[[cluster]])
  )
  list(estimate = contrast(coef(fit)), se = sqrt(drop(gradient %*% variance %*% gradient)))
}

# Leaving out each cluster in turn from the mean of the influences. For pairs it is HC1.
by_jackknife <- function(fit, cluster) {
  influence <- estfun(fit) %*% bread(fit)
  without <- sapply(unique(cluster), function(one) colMeans(influence[cluster != one, ]))
  (1 - 1 / ncol(without)) * tcrossprod(without) * (nobs(fit) - 1) / df.residual(fit)
}

terms <- "sex + race + age + I(age^2) + factor(education) + smokeintensity + smokeyrs + wt71"
model <- function(start) as.formula(paste(start, terms))
nhefs <- read("nhefs")
main <- match_on(model("qsmk ~"), nhefs)
pairs <- function(found) found[c("treated", "controls")]
pooled_sd <- sqrt(mean(tapply(nhefs$age, nhefs$qsmk, var)))

rhc <- match_on(rhc ~ . - dth30, read("rhc"))

write_json(list(
  pairs = list(
    main = pairs(main),
    tight = pairs(match_on(model("qsmk ~"), nhefs, 0.005)),
    copies = pairs(match_on(model("qsmk ~"), read("resampled"))),
    strata = pairs(match_on(qsmk ~ sex + race, read("resampled"))),
    few_controls = pairs(match_on(model("I(1 - qsmk) ~"), read("resampled")))
  ),
  age_smd = unname(lapply(main$gaps, function(gaps) abs(gaps[["age"]]) / pooled_sd)),
  effects = list(
    odds = effect(model("death ~ qsmk +"), binomial, main$rows),
    odds_modified = effect(model("death ~ qsmk + qsmk:age +"), binomial, main$rows),
    odds_clustered = effect(model("death ~ qsmk +"), binomial, main$rows, cluster = "school"),
    risks = effect(model("death ~ qsmk + qsmk:age +"), binomial, main$rows, TRUE, "subclass"),
    means = effect(model("wt82_71 ~ qsmk +"), gaussian, main$rows, cluster = "subclass"),
    means_modified =
      effect(model("wt82_71 ~ qsmk + qsmk:age +"), gaussian, main$rows, cluster = "subclass"),
    means_clustered = effect(model("wt82_71 ~ qsmk +"), gaussian, main$rows, cluster = "school")
  ),
  # A fingerprint of the pairs, which holds none of that cohort's data.
  rhc_pair_products = sum(as.numeric(rhc$treated) * rhc$controls)
), "tests/reference/matching.json", auto_unbox = TRUE, digits = NA)
