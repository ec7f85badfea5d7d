# Time glassoFast along a path of penalties, each started from the last answer:
#   Rscript glassofast.R FOLDER P THRESHOLD REPEATS PENALTY...
# It reads FOLDER/S, writes each precision matrix to FOLDER/precision<k>, and prints the median time.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
numbers <- as.numeric(arguments[-1])
p <- numbers[1]
S <- matrix(readBin(file.path(folder, "S"), "double", p * p), p)
suppressMessages(library(glassoFast))

follow <- function(penalties) {
  seconds <- 0
  fit <- NULL
  for (k in seq_along(penalties)) {
    rho <- penalties[k] * (1 - diag(p))
    invisible(gc())
    began <- Sys.time()
    fit <- if (is.null(fit)) {
      glassoFast(S, rho, thr = numbers[2])
    } else {
      glassoFast(S, rho, thr = numbers[2], start = "warm", w.init = fit$w, wi.init = fit$wi)
    }
    seconds <- seconds + as.numeric(Sys.time() - began, units = "secs")
    writeBin(as.vector(fit$wi), file.path(folder, paste0("precision", k)))
  }
  seconds
}
cat(median(replicate(numbers[3], follow(numbers[-(1:3)]))))
