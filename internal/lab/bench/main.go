// Command bench times irsactl, as a whole process, beside a program that only
// fetches or parses the same data. docs/performance.md has its figures.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/lab"
)

var (
	binary   = flag.String("irsactl", "bin/irsactl", "the program to time")
	baseline = flag.String("baseline", "bin/baseline", "the program that only fetches")
	peer     = flag.String("peer", "", "another command to time on each cluster")
	only     = flag.String("only", "small,medium,large,fleet,files,repair,manifests,terraform,kustomize", "the parts to run")
	runs     = flag.Int("runs", 5, "runs of each command, after one to warm up")
	hold     = flag.Duration("hold", 0, "keep each cluster up this long, for profiling")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	folder, err := os.MkdirTemp("", "irsactl-bench")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%-46s %9s %9s %7s %10s\n", "", "median", "memory", "ratio", "throttled")
	parts := strings.Split(*only, ",")
	for _, size := range lab.Sizes {
		if err == nil && slices.Contains(parts, size.Name) {
			err = live(folder, size, slices.Contains(parts, "fleet") && size.Name == "small")
		}
	}
	if err == nil && slices.Contains(parts, "files") {
		err = saved(folder)
	}
	if err == nil && slices.Contains(parts, "repair") {
		err = repair(folder)
	}
	if err == nil && slices.Contains(parts, "manifests") {
		err = manifests(folder)
	}
	if err == nil && slices.Contains(parts, "terraform") {
		err = terraform(folder)
	}
	if err == nil && slices.Contains(parts, "kustomize") {
		err = kustomize(folder)
	}
	if err = cmp.Or(err, os.RemoveAll(folder)); err != nil {
		log.Fatal(err)
	}
	printGoals()
}

// holdFolder keeps the generated files for as long as -hold says.
func holdFolder(folder string) {
	if *hold > 0 {
		fmt.Println(folder)
		time.Sleep(*hold)
	}
}

// session times commands, each against the first.
type session struct {
	env     []string
	aws     *lab.AWS
	eksRate int
	first   time.Duration
	err     error
}

func (s *session) time(label string, runs int, words ...string) figure {
	var times []time.Duration
	var memory, throttled int
	for run := 0; run <= runs && s.err == nil; run++ {
		if s.aws != nil {
			// Each run finds the account's allowance full.
			s.aws.Throttle("iam", 20)
			s.aws.Throttle("eks", s.eksRate)
			s.aws.TakeCalls()
		}
		took, peak, err := measure(s.env, words)
		if s.err = err; run > 0 || runs == 0 {
			times, memory = append(times, took), max(memory, peak)
		}
		if s.aws != nil {
			_, count := s.aws.TakeCalls()
			throttled = max(throttled, count)
		}
	}
	if s.err != nil {
		return figure{}
	}
	slices.Sort(times)
	median := times[len(times)/2]
	s.first = cmp.Or(s.first, median)
	fmt.Printf("%-46s %7.3f s %5d MiB %6.2fx %10d\n", label, median.Seconds(), memory, float64(median)/float64(s.first), throttled)
	return figure{label, median, memory}
}

// measure runs a command through GNU time. A child of this large process would
// otherwise be charged with its parent's memory.
func measure(env, words []string) (took time.Duration, mebibytes int, err error) {
	var stderr strings.Builder
	command := exec.Command("time", append([]string{"-q", "-f", "\n%M"}, words...)...)
	// GNU grep stops at the first match if it sees that its output is thrown away.
	command.Env, command.Stderr, command.Stdout = append(os.Environ(), env...), &stderr, &strings.Builder{}
	started := time.Now()
	err = command.Run()
	took = time.Since(started)
	lines := strings.Fields(stderr.String())
	// Only irsactl and grep exit 1 after doing their work.
	mayExitOne := words[0] == *binary || words[0] == "grep"
	if code := command.ProcessState.ExitCode(); code != 0 && (code != 1 || !mayExitOne) || len(lines) == 0 {
		return 0, 0, fmt.Errorf("%s: %w: %s", words, err, &stderr)
	}
	_, err = fmt.Sscan(lines[len(lines)-1], &mebibytes)
	return took, mebibytes >> 10, err
}

// speedUps are how many times as quick as mkat doctor is meant to be.
var speedUps = map[string]float64{"small": 4, "medium": 10, "large": 13}

func live(folder string, size lab.Size, fleet bool) (err error) {
	world := lab.Generate(size)
	kube, err := lab.StartKube(world.Cluster.Issuer)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, kube.Stop()) }()
	contexts := []lab.Context{{Name: "prod", ClusterEntry: world.Cluster.ARN("cluster"), Config: kube.Config}}
	var others []*lab.Cluster
	for i := 1; i < 10; i++ {
		other := *world.Cluster
		other.Name = fmt.Sprint("prod-", i)
		others, contexts = append(others, &other), append(contexts, lab.Context{Name: other.Name, ClusterEntry: other.ARN("cluster"), Config: kube.Config})
	}
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if err := cmp.Or(kube.Load(context.Background(), world.Objects), lab.WriteKubeconfig(kubeconfig, contexts...)); err != nil {
		return err
	}
	s := &session{env: []string{"KUBECONFIG=" + kubeconfig}, aws: lab.StartAWS(world, others...), eksRate: 50}
	defer s.aws.Close()
	s.aws.Latency, s.aws.PerRole = 80*time.Millisecond, 400*time.Microsecond
	s.aws.Throttle("iam", 20)
	s.aws.Throttle("eks", s.eksRate)
	for name, value := range lab.AWSEnv(s.aws.URL, lab.AccountID) {
		s.env = append(s.env, name+"="+value)
	}
	if *hold > 0 {
		fmt.Println("export", strings.Join(s.env, " "))
		time.Sleep(*hold)
	}
	fetch := s.time(size.Name+": bare fetch", *runs, *baseline, "fetch")
	doctor := s.time(size.Name+": doctor", *runs, *binary, "doctor")
	wantTime(doctor, 1.1, fetch)
	s.time(size.Name+": doctor, one IRSA workload", *runs, *binary, "doctor", "deploy/app-0", "-n", "team-0")
	s.time(size.Name+": doctor, one Pod Identity workload", *runs, *binary, "doctor", fmt.Sprint("deploy/app-", size.IRSA), "-n", fmt.Sprint("team-", size.IRSA/20))
	// These read the permission policies too, and so have a floor of their own.
	s.first = 0
	fetch = s.time(size.Name+": bare fetch, with policies", *runs, *baseline, "audit")
	wantTime(s.time(size.Name+": audit", *runs, *binary, "audit"), 1.15, fetch)
	s.time(size.Name+": access", *runs, *binary, "access")
	if *peer != "" {
		other := s.time(size.Name+": peer", min(*runs, 3), strings.Fields(*peer)...)
		wantSpeedUp(doctor, speedUps[size.Name], other)
		// On the others, most of either's memory is the program itself.
		if size.Name == "large" {
			wantQuarterOfMemory(doctor, other)
		}
	}
	if fleet {
		s.first = 0
		s.time("fleet: one small cluster", *runs, *binary, "doctor")
		s.time("fleet: ten", *runs, *binary, "doctor", "--all-contexts")
		s.eksRate = 100
		s.time("fleet: ten, EKS allowing 100 calls a second", *runs, *binary, "doctor", "--all-contexts")
	}
	return s.err
}
