// Package files tests file downloads through the binary, on both warehouses.
package files
