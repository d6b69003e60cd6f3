//! The engine against slow, obvious twins, and in the situations that break other libraries.
//! The comparison with hmmlearn is among the Python tests.

mod emissions;
mod faults;
mod inference;
mod models;
mod reference;
mod starts;
mod training;
