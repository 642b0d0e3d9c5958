package main

import (
	"fmt"
	"time"
)

// figure is what one row measured.
type figure struct {
	label     string
	took      time.Duration
	mebibytes int
}

// goals has a line for each goal whose figures were measured.
var goals []string

func noteGoal(holds bool, text string) {
	verdict := "MISSED"
	if holds {
		verdict = "holds"
	}
	goals = append(goals, fmt.Sprintf("%-7s %s", verdict, text))
}

func wantTime(measured figure, most float64, beside figure) {
	ratio := float64(measured.took) / float64(beside.took)
	noteGoal(ratio <= most, fmt.Sprintf("%s takes %.2f times %q (at most %g)", measured.label, ratio, beside.label, most))
}

func wantSpeedUp(measured figure, least float64, beside figure) {
	ratio := float64(beside.took) / float64(measured.took)
	noteGoal(ratio >= least, fmt.Sprintf("%s is %.1f times as quick as %q (at least %g)", measured.label, ratio, beside.label, least))
}

func wantMemoryUnder(measured figure, limit int) {
	noteGoal(measured.mebibytes < limit, fmt.Sprintf("%s peaks at %d MiB (under %d)", measured.label, measured.mebibytes, limit))
}

func wantQuarterOfMemory(measured, beside figure) {
	noteGoal(4*measured.mebibytes <= beside.mebibytes,
		fmt.Sprintf("%s peaks at %d MiB (at most a quarter of the %d of %q)", measured.label, measured.mebibytes, beside.mebibytes, beside.label))
}

func printGoals() {
	fmt.Println("\nGoals")
	for _, goal := range goals {
		fmt.Println(goal)
	}
	if *peer == "" {
		fmt.Println("The goals against mkat were not measured: give -peer.")
	}
}
