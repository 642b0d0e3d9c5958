// Package kube reads a cluster.
package kube

import "github.com/irsactl/irsactl/internal/collect/convert"

// PodManifest is the conversion that file input shares with a live reading.
var PodManifest = convert.PodManifest
