# Runs the help examples of the installed stats and datasets, and saves each lm, aov and glm call in
# them, with the values that it names and R's answer. Usage: Rscript capture_examples.R FILE
.calls <- list()
.models <- list()

# A value in a form that Python can read, tagged with its kind.
.tagged <- function(x) {
  if (inherits(x, "lm")) return(list("model", Position(function(m) identical(m, x), .models)))
  if (is.data.frame(x)) return(list("frame", lapply(x, .tagged)))
  if (is.list(x)) return(list("list", lapply(x, .tagged)))
  if (is.matrix(x) && is.numeric(x)) return(list("matrix", as.double(x), ncol(x), colnames(x)))
  if (is.factor(x)) return(list("factor", x))
  if (is.atomic(x)) return(list(typeof(x), as.vector(x)))
  list("other")
}

.text <- function(x) paste(deparse(x, 500, control = "digits17"), collapse = " ")

.answer <- function(fit) {
  if (!inherits(fit, "aovlist")) return(if (inherits(fit, "aov")) coef(fit, complete = TRUE) else coef(fit))
  unname(unlist(lapply(summary(fit), function(stratum) stratum[[1]][["Sum Sq"]])))
}

.record <- function(name, call, caller, inside, fit) {
  given <- as.list(call)[-1]
  formula <- formula(inside$formula)
  home <- if (is.null(environment(formula))) caller else environment(formula)
  data <- if (!is.null(given$data)) inside$data
  if (is.environment(data)) { home <- data; data <- NULL }
  if (!is.null(data) && !is.list(data)) data <- as.data.frame(data)
  expressions <- given[intersect(names(given), c("weights", "subset", "offset"))]
  others <- setdiff(names(given), c("formula", "data", "family", names(expressions)))
  named <- setdiff(unlist(lapply(c(formula, expressions), all.vars)), names(data))
  values <- Filter(function(x) !is.null(x) && !is.function(x),
                   sapply(named, get0, home, simplify = FALSE))
  arguments <- c(lapply(expressions, function(x) .tagged(.text(x))), lapply(given[others], function(x) {
    value <- eval(x, caller)
    .tagged(if (is.function(value)) .text(x) else value)
  }))
  if (!is.null(given$family)) {
    family <- fit$family
    variance <- if (family$family == "quasi") sprintf(", variance = '%s'", family$varfun) else ""
    arguments$family <- .tagged(sprintf("%s(link = '%s'%s)", family$family, family$link, variance))
  }
  # Python's factors carry no contrasts, so its users pass them as an argument.
  factors <- Filter(function(x) !is.null(attr(x, "contrasts")), c(data, values)[all.vars(formula)])
  if (length(factors)) arguments$contrasts <- .tagged(lapply(factors, contrasts))
  text <- .text(formula)
  if (inherits(inside$formula, "terms") && is.unsorted(attr(inside$formula, "order")))
    text <- sprintf("terms(%s, keep.order = TRUE)", text)
  .models[[length(.models) + 1]] <<- fit
  .calls[[length(.calls) + 1]] <<- list(
    topic = .topic, name = name, formula = text, data = if (!is.null(data)) .tagged(data),
    values = lapply(values, .tagged), arguments = arguments, answer = .answer(fit))
}

# Only calls that the examples make themselves count, and not those of one function to another.
for (.name in c("lm", "aov", "glm")) suppressMessages(trace(
  .name, print = FALSE, where = globalenv(),
  tracer = quote(options(contrasts = c("contr.treatment", "contr.poly"), na.action = "na.omit")),
  exit = bquote(local({
    fit <- returnValue()
    frame <- Position(function(f) identical(f, inside), sys.frames())
    caller <- sys.frame(sys.parents()[frame])
    within_aov <- any(vapply(seq_len(frame - 1), function(j) identical(sys.function(j), aov), NA))
    if (inherits(fit, c("lm", "aovlist")) && identical(topenv(caller), globalenv()) && !within_aov)
      tryCatch(.record(.(.name), match.call(sys.function(frame), sys.call(frame), envir = caller),
                       caller, inside, fit),
               error = function(e) .failures <<- c(.failures, paste(.topic, conditionMessage(e))))
  }, list2env(list(inside = environment()), parent = globalenv())))))

.failures <- character()
pdf(NULL)
for (.package in c("stats", "datasets")) {
  .pages <- tools::Rd_db(.package)
  for (.topic in names(.pages)) {
    .file <- tempfile()
    tools::Rd2ex(.pages[[.topic]], .file, commentDonttest = FALSE)
    if (!file.exists(.file) || !any(grepl("\\b(lm|aov|glm)\\(", readLines(.file)))) next
    set.seed(1)
    for (.step in parse(.file)) try(eval(.step, globalenv()), silent = TRUE)
    rm(list = ls())
  }
}
saveRDS(list(calls = .calls, failures = .failures), commandArgs(TRUE)[1])
