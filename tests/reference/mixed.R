# Writes mixed.json: lme4's fits of random-intercept models. Run it in this folder.
library(lme4)
d <- expand.grid(i = 1:30, j = 1:20)
d <- transform(d, a = as.numeric((i + j) %% 3 == 0), x = sin(i * j), z = cos(j^2), o = cos(i) / 2,
               w = 0.3 + 0.35 * ((i * j) %% 5))
d$event <- as.numeric((7 * d$i + 3 * d$j) %% 11 < 2 + d$j %% 6 + d$a)
d$level <- with(d, a + x + (j %% 6) / 3 + 2 * sin(7 * i + j^2))
uneven <- subset(d, i <= 10 + j)
tight <- glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12)
keep <- function(fit) list(fixed = unname(fixef(fit)), sd = sqrt(VarCorr(fit)$j[1]),
                           effects = ranef(fit)$j[, 1],
                           variances = c(attr(ranef(fit)$j, "postVar")))
d$confounder <- d$a + 1.2 * d$x
score <- fitted(glm(a ~ confounder + z, binomial, d))
d$stabilised <- ifelse(d$a == 1, mean(d$a) / score, (1 - mean(d$a)) / (1 - score))
iptw <- suppressWarnings(glmer(event ~ a + (1 | j), d, binomial, tight, weights = stabilised))
jsonlite::write_json(list(
  iptw = list(estimate = fixef(iptw)[[2]], se = sqrt(vcov(iptw)[2, 2]),
              rounded_away = sum(d$stabilised <= 0.5)),
  logistic = keep(glmer(event ~ a + x + z + offset(o) + (1 | j), uneven, binomial, tight, nAGQ = 15)),
  logistic_empty = keep(glmer(event ~ offset(o) + (1 | j), uneven, binomial, tight, nAGQ = 15)),
  linear = keep(lmer(level ~ a + x + z + offset(o) + (1 | j), uneven)),
  linear_empty = keep(lmer(level ~ offset(o) + (1 | j), uneven)),
  linear_weighted = keep(lmer(level ~ a + x + z + offset(o) + (1 | j), uneven, weights = w))
), "mixed.json", digits = 7, auto_unbox = TRUE)
