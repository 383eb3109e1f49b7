# R's answers for the cohort tests. Run in this folder: Rscript make.R
library(splines)
set.seed(1)
n <- 24
d <- data.frame(
  Y = round(rnorm(n), 2), A = rep(0:1, n / 2), x = round(rnorm(n), 2), z = round(runif(n, 1, 9), 2),
  age = sample(20:80, n), g = sample(rep(c("a", "b", "c"), n / 3)),
  h = sample(rep(c("u", "v"), n / 2)), k = sample(rep(c(1, 2, 10), n / 3)),
  L0.a = round(rnorm(n), 2), C = round(rnorm(n), 2), `body mass` = round(runif(n, 18, 35), 1),
  check.names = FALSE
)
write.csv(d, "data.csv", row.names = FALSE)
new <- transform(d, A = 1, x = 2 * x, check.names = FALSE)[1:6, ]
names(new) <- names(d)

formulas <- c(
  "Y ~ I(age^2)", "Y ~ factor(k)", "Y ~ as.factor(k) * A", "Y ~ g", "Y ~ ns(x, df=3)",
  "Y ~ ns(x, 1)", "Y ~ ns(x, 2)", "Y ~ ns(x, knots=c(-0.5, 0.5), Boundary.knots=c(-1, 1))",
  "Y ~ ns(x, df=4, Boundary.knots=c(-1, 1))", "Y ~ bs(z, df=5)", "Y ~ bs(x, df=4)", "Y ~ bs(z)",
  "Y ~ bs(z, knots=5, degree=1)", "Y ~ poly(x, 2)", "Y ~ poly(x, 1)", "Y ~ poly(age, degree=5)",
  "Y ~ poly(x, 3, raw=TRUE)", "Y ~ (A + x + z)^2", "Y ~ (A + x + z + age)^3 - x:z",
  "Y ~ L0.a + C + `body mass` + log(`body mass`):C", "A ~ . - Y", "Y ~ (. - g - h - C - k)^2",
  "Y ~ g * h", "Y ~ g:h", "Y ~ g:x", "Y ~ x + g:x", "Y ~ g/x", "Y ~ g + x %in% g", "Y ~ (A + h)/g",
  "Y ~ A * (x + g)", "Y ~ A:x + A:g", "Y ~ factor(A) * ns(x, 2)", "Y ~ scale(x) + scale(z, scale=FALSE)",
  "Y ~ scale(x, center=FALSE) + scale(age, center=50, scale=10)", "Y ~ cut(z, 3)", "Y ~ cut(x, c(-Inf, 0, 0.5, Inf))",
  "Y ~ cut(age, c(20, 40, 60, 80), right=FALSE, include.lowest=TRUE)",
  "Y ~ relevel(factor(g), ref=\"c\")", "Y ~ relevel(factor(k), ref=3)",
  "Y ~ factor(g, levels=c(\"b\", \"c\", \"a\"))", "Y ~ I(x > 0) * A", "Y ~ I(x > 0):z",
  "Y ~ I(g == \"b\" | k %in% c(1, 2))", "Y ~ ifelse(A == 1, \"on\", \"off\") + ifelse(x > 0, x, 0)",
  "Y ~ log(z) + exp(x) + cos(age) + sqrt(z):abs(x)", "Y ~ I(-x^2/(1 + z)) + I(A * x)", "Y ~ x^2 + z"
)
# Refitted by predict(), so R has no answer on new rows.
only_fitted <- c(
  "Y ~ I(x - mean(x)) + I(z/sd(z)) + I(age > median(age)) + I(scale(x)^2)",
  "Y ~ cut(z, quantile(z), include.lowest=TRUE)", "Y ~ ns(z, knots=quantile(z, c(0.2, 0.7)))"
)
design <- function(text, predict) {
  frame <- model.frame(as.formula(text), d)
  terms <- terms(frame)
  m <- model.matrix(terms, frame)[, -1, drop = FALSE]
  answer <- list(formula = text, terms = I(labels(terms)), columns = I(colnames(m)), matrix = unname(m))
  if (predict && !grepl("cut\\(z|relevel", text)) {
    again <- suppressWarnings(model.frame(terms, new, xlev = .getXlevels(terms, frame)))
    answer$new <- unname(model.matrix(terms, again)[, -1, drop = FALSE])
  }
  answer
}

random_terms <- function(depth) {
  if (depth == 0) return(sample(c("A", "x", "z", "g", "h"), 1))
  operator <- sample(c("+", "+", "-", "*", ":", "/", "^"), 1)
  left <- random_terms(depth - 1)
  if (operator == "^") return(sprintf("(%s + %s)^2", left, random_terms(0)))
  if (operator == "-") return(sprintf("(%s + age - %s)", left, random_terms(0)))
  sprintf(sample(c("(%s %s %s)", "%s %s %s"), 1), left, operator, random_terms(sample(depth, 1) - 1))
}
expansion <- function(text) {
  formula <- as.formula(text)
  list(formula = text, terms = I(labels(terms(formula))), columns = I(colnames(model.matrix(formula, d))[-1]))
}

expressions <- c(
  "-x^2", "2^-x", "z^0.5^2", "-2^2 + x", "age^9", "x - z - 1", "x / z / 2", "x - (z - 1)", "x ** 2",
  "age %% 7 * 2", "-age %/% 7", "!x > 0 & z > 3 | A", "!A + 1", "k %in% 1:2 * 3", "g != 'a'",
  "g %in% c('a', 'c')", "ifelse(x > 0, log(x), -1)", "log(z, 2) + log(z, base = 10) + log1p(z)",
  "pmin(x, 0, z) + pmax(x, 0.5)", "plogis(x) + qlogis(z / 10)", "pnorm(x, 1, sd = 2) + qnorm(z / 10)",
  "round(z) + floor(x) + ceiling(x) + as.integer(x)", "TRUE + (x > 0) + 1e-2 + .5 + 2L",
  "log(x) > 0", "log(x) > 0 & A", "log(x) > 0 | A", "L0.a * `body mass`"
)
value <- function(text) list(text = text, value = suppressWarnings(as.numeric(eval(str2lang(text), d))))

save <- function(answers, path) {
  lines <- sapply(answers, jsonlite::toJSON, digits = I(11), auto_unbox = TRUE, na = "null")
  writeLines(c("[", paste(lines, collapse = ",\n"), "]"), path)
}
save(c(lapply(formulas, design, TRUE), lapply(only_fitted, design, FALSE)), "designs.json")
save(lapply(paste("Y ~", replicate(100, random_terms(3))), expansion), "expansions.json")
save(lapply(expressions, value), "expressions.json")

small <- data.frame(
  treat = c(TRUE, FALSE, TRUE, FALSE, TRUE, FALSE), y = c(1.5, -2.25, 4.6, 0.125, 1234.5, 3),
  age = c(30L, 41L, NA, 52L, 63L, 74L),
  site = factor(c("north", "S\u00e3o Paulo", "north", "East, far", "north", "East, far")),
  smoker = c("yes", "no", "no", NA, "yes", "no"), visit = as.Date("2020-01-01") + 0:5
)
write.csv(small, "write_csv.csv")
write.csv2(small, "write_csv2.csv")
write.table(small, "write_table.txt")
saveRDS(small, "frame.rds")
small$site <- structure(
  c(2, 3, 2, 1, 2, 1), labels = setNames(c(1, 2, 3), c("East, far", "north", "S\u00e3o Paulo")),
  class = c("haven_labelled", "vctrs_vctr", "double")
)
# bit64 keeps integers in the bits of doubles; the lowest one stands for NA.
halves <- c(30L, 0L, 41L, 0L, 0L, NA, 52L, 0L, 63L, 0L, 74L, 0L)
small$age <- structure(readBin(writeBin(halves, raw()), "double", 6), class = "integer64")
small$visit <- as.POSIXct(small$visit)
saveRDS(structure(small, class = c("tbl_df", "tbl", "data.frame")), "tibble.rds")
