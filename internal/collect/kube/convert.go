// Package kube reads a cluster.
package kube

import "github.com/irsactl/irsactl/internal/collect/convert"

// The conversions that file input shares with a live reading.
var (
	Namespace      = convert.Namespace
	ServiceAccount = convert.ServiceAccount
	Node           = convert.Node
	Webhooks       = convert.Webhooks
	Pod            = convert.Pod
	FinishedPod    = convert.FinishedPod
	PodManifest    = convert.PodManifest
	Workload       = convert.Workload
	Finished       = convert.Finished
	RolloutHold    = convert.RolloutHold
	RefOf          = convert.RefOf
)
