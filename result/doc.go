// Package result is the data model of a benchmark. It does no I/O: package runfile reads and writes runs, and
// package store keeps them in a folder.
//
// A [Run] is a [Header], its rounds and an [End]. A [Round] is one measurement of a [Cell], which is a [Load] and
// the prompts that it sends. What was measured is in the round's [Stats]: counts of requests, a [Tally] of sums, and
// [Histograms] of times.
//
// A [Metric], such as the median TTFT, is a function of a Stats. Sums and histograms add up exactly, where
// percentiles and rates do not, so rounds ([Pool]) and shards ([MergeShards]) are combined by adding their Stats and
// deriving the metrics anew. For the same reason, a saved run gains a metric that was declared after it was written.
//
// No type here is safe to change from several goroutines.
package result
