//! k-means, nearest neighbours, support vector machines, linear models and calibration.
