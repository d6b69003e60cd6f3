//! The tests of reading and writing files, through the public interface.

mod arrays;
mod clocks;
mod compressed;
mod dialects;
mod events;
mod files;
mod folders;
mod fuzz;
mod text;
mod wave;
