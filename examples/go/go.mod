module examples

go 1.21

require isotrace v0.0.0

replace isotrace => ../../harness/go
