module imports

go 1.22
