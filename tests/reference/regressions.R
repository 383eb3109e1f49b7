# Writes regressions.json: lm, glm and earth on data that tests/learners/smooth_cases.py rebuilds.
# Run in this folder: Rscript regressions.R
suppressMessages({ library(earth); library(jsonlite) })

# Lehmer's generator, which is exact in any language.
uniform <- function(n, p) {
  state <- 1
  matrix(vapply(seq_len(n * p), function(i) state <<- (state * 48271) %% 2147483647, 0), n) /
    2147483647
}

u <- uniform(20000, 6)
signal <- u[, 1] - 2 * u[, 2] + u[, 3]^2
targets <- list(gaussian = signal + u[, 4], binomial = 1 * (u[, 4] < plogis(signal)))
designs <- list(
  plain = u[, 1:3],
  powers = outer(1 + u[, 3], 1:4, `^`),
  # The third column is within the tolerance of the first, and the fifth is outside it.
  aliased = cbind(u[, 1], 0.1, u[, 1] + 1e-9 * u[, 6], u[, 2], u[, 2] + 1e-4 * u[, 3])
)
fits <- list()
for (design in names(designs)) for (family in names(targets)) for (weighted in c(FALSE, TRUE)) {
  x <- designs[[design]]
  y <- targets[[family]]
  w <- if (weighted) floor(4 * u[, 5]) else rep(1, nrow(u))
  kept <- !is.na(coef(lm(y ~ x, weights = w)))[-1]
  fit <- glm(y ~ x[, kept], family, weights = w, control = list(epsilon = 1e-12))
  fits[[length(fits) + 1]] <- list(
    design = design, binary = family == "binomial", weighted = weighted,
    kept = unname(which(kept) - 1), coefficients = unname(coef(fit))
  )
}

u <- uniform(2000, 31)
x <- cbind(u[, 1:15], 1 * (u[, 16:30] < 0.4))
truth <- 4 * abs(x[, 1] - 0.5) + 3 * pmax(x[, 2] - 0.3, 0) * x[, 16] + c(x[, 3:30] %*% rep(0.3, 28))
y <- truth + 2 * (u[, 31] - 0.5)
training <- 1:1000
splines <- lapply(1:2, function(degree) {
  fit <- earth(x[training, ], y[training], degree = degree)
  list(
    degree = degree, terms = length(fit$selected.terms), r2 = fit$rsq,
    held_out = mean((y[-training] - predict(fit, x[-training, ]))^2)
  )
})

write_json(list(regressions = fits, earth = splines), "regressions.json", digits = I(13), auto_unbox = TRUE)
