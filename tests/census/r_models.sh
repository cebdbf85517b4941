#!/bin/bash
# R fitting linear models.
# programs: Rscript
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
cat >fit.R <<'END'
end <- Sys.time() + as.numeric(Sys.getenv("BUSY"))
repeat {
    set.seed(1)
    rows <- data.frame(x = rnorm(1e5), group = factor(sample(10, 1e5, TRUE)))
    fit <- lm(I(2 * x + rnorm(1e5)) ~ x + group, rows)
    if (Sys.time() > end) break
}
print(round(coef(fit)[["x"]], 3))
END
watched Rscript fit.R
