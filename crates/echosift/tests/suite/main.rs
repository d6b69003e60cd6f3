//! Tests of the library through its public interface, a module a topic.

mod schemes;
mod score;
mod simulate;
mod sonar;
