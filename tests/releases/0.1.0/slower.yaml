command: cat slower.log
