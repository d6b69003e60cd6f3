//! Vectorised hidden Markov models: inference, Baum-Welch and a genetic start.
