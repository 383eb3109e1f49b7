# DR-lasso by glmnet: prints the total effect, the residual effect and CPU seconds.
# Rscript surrogates.R draw.csv, whose columns are A, Y, fold, X* and S*.
suppressMessages(library(glmnet))
set.seed(1)
draw <- read.csv(commandArgs(TRUE)[1])

effect <- function(pattern) {
  x <- as.matrix(draw[grep(pattern, names(draw))])
  scores <- numeric(nrow(draw))
  for (fold in unique(draw$fold)) {
    test <- draw$fold == fold
    fitted <- function(y, rows) {
      fit <- cv.glmnet(x[rows & !test, ], y[rows & !test], relax = TRUE)
      c(predict(fit, x[test, ], s = "lambda.min", gamma = "gamma.min"))
    }
    e <- pmin(pmax(fitted(draw$A, TRUE), 0.01), 0.99)
    m0 <- fitted(draw$Y, draw$A == 0)
    m1 <- fitted(draw$Y, draw$A == 1)
    scores[test] <- with(draw[test, ], m1 - m0 + A * (Y - m1) / e - (1 - A) * (Y - m0) / (1 - e))
  }
  mean(scores)
}

time <- system.time(effects <- c(effect("^X"), effect("^[XS]")))
cat(effects, time[["user.self"]] + time[["sys.self"]], sep = ",")
