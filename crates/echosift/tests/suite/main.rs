//! Tests of the library through its public interface, a module a topic.

mod annotated;
mod auto;
mod clips;
mod default_recogniser;
mod evaluate;
mod likeness;
mod models;
mod recognize;
mod schemes;
mod score;
mod shortcuts;
mod simulate;
mod sonar;
