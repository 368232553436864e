mod processes;
mod tables;
