// The prior on the variances, shared by both programs. prior_data.stan describes its data.

// A cubic spline. Piece 1 lies below the first knot, and the last piece above the last knot.
real spline(real x, data vector knots, data array[,] real pieces) {
  int piece = 1;
  int last = size(knots) + 1;
  while (piece < last) {
    int middle = (piece + last) %/% 2;
    if (x < knots[middle]) {
      last = middle;
    } else {
      piece = middle + 1;
    }
  }
  real step = x - knots[max(piece - 1, 1)];
  return fma(fma(fma(pieces[piece, 1], step, pieces[piece, 2]), step, pieces[piece, 3]), step,
             pieces[piece, 4]);
}

// The log density of the log variances, up to a constant.
real variance_prior_lpdf(vector log_variance, data array[] int parent, data vector power,
                         data vector sd_rate, data array[,] int split_nodes,
                         data array[] vector knots, data array[,,] real pieces) {
  array[size(parent)] real log_total = rep_array(negative_infinity(), size(parent));
  real log_density = 0;

  for (node in 1:size(parent)) {
    if (node <= size(log_variance)) {
      log_total[node] = log_variance[node];
    }
    if (parent[node] > 0) {
      real so_far = log_total[parent[node]];
      log_total[parent[node]] = is_inf(so_far) ? log_total[node] : log_sum_exp(so_far, log_total[node]);
    }
    log_density += power[node] * log_total[node];
    if (sd_rate[node] > 0) {
      log_density -= sd_rate[node] * exp(0.5 * log_total[node]);
    }
  }
  for (split in 1:size(split_nodes)) {
    real logit_share = log_total[split_nodes[split, 1]] - log_total[split_nodes[split, 2]];
    log_density += spline(logit_share, knots[split], pieces[split]);
  }
  return log_density;
}
