// Any variance tree or component-wise prior. A node stands for the total variance of its leaves.
// The first nodes are the variances themselves, and every node comes before its parent.
int<lower=n_terms + 1> n_nodes;
array[n_nodes] int<lower=0, upper=n_nodes> parent;  // 0 for a root

// Each node adds  power * log(total) - sd_rate * sqrt(total)  to the log density. That covers
// Jeffreys' prior (nothing), an exponential prior on a standard deviation, and Dirichlet splits.
vector[n_nodes] power;
vector<lower=0>[n_nodes] sd_rate;

// Each penalised-complexity split adds a spline in the logit of its first node's share.
int<lower=0> n_splits;
int<lower=2> n_knots;
array[n_splits, 2] int<lower=1, upper=n_nodes> split_nodes;
array[n_splits] vector[n_knots] knots;
array[n_splits, n_knots + 1, 4] real pieces;  // the cubic coefficient first
