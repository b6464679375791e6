// Package lists has the two operations on slices that several packages need and package slices lacks.
package lists

import "slices"

// Filter returns the items that are wanted, in a new slice.
func Filter[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// AppendNew appends the items that the list does not hold yet.
func AppendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
