// Package demo is an example cluster, in the files that a user would have.
package demo

import "embed"

// Cluster is read by the same reader as -f.
//
//go:embed *.yaml
var Cluster embed.FS
