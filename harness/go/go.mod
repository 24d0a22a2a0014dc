module isotrace

go 1.21
