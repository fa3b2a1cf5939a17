// Package push tests write-back through the binary, from both warehouses.
package push
