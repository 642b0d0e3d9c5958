package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/recognise"
)

const (
	tailLines    = 2000
	mostLogBytes = 1 << 20
	logsAtOnce   = 32
	getLog       = "get pods/log"
)

var (
	errLongLines = errors.New("its lines are too long")
	errLogLost   = errors.New("the node no longer has a container's log")
)

// lostLog are what the kubelet sends in place of a log that was cleaned up, with status 200 and no timestamp.
var lostLog = []string{"unable to retrieve container logs for ", "failed to try resolving symlinks in path "}

type logReading struct {
	*Reading
	ctx   context.Context
	since time.Time
	slots chan struct{}
}

// Logs chooses among the pods read so far, and starts on their logs in reads.
func (r *Reading) Logs(since time.Time, reads *sync.WaitGroup) {
	r.mu.Lock()
	chosen, leftOut := r.logPods()
	failed, finished := slices.Clone(r.failedPods), slices.Clone(r.found.FinishedPods)
	r.mu.Unlock()
	if leftOut > 0 {
		why := fmt.Sprintf("only %d pods' logs are read, which left out %d workloads; give one as a target", mostLogPods, leftOut)
		r.setAside(&facts.Snapshot{}, facts.Coverage{Kind: facts.KindLogs, Gap: why})
	}
	reads.Go(func() {
		ctx, cancel := r.briefly()
		defer cancel()
		l := logReading{Reading: r, ctx: ctx, since: since, slots: make(chan struct{}, logsAtOnce)}
		var all sync.WaitGroup
		behindAgent := map[string][]*facts.Pod{}
		for i := range chosen {
			pod := &chosen[i]
			isThis := func(p facts.Pod) bool { return p.Key == pod.Key }
			own, unlisted := l, slices.ContainsFunc(failed, isThis)
			// A run that has failed is asked about by name, however long ago it ended.
			isNamed := slices.Contains(r.targets, podRef(pod)) || pod.Owner.Kind == facts.Job && slices.Contains(r.targets, pod.Owner)
			if isNamed && (unlisted || pod.Failing != "" && slices.ContainsFunc(finished, isThis)) {
				own.since = time.Time{}
			}
			all.Go(func() { own.pod(pod, unlisted) })
			// A pod on the host's network shares its address.
			if pod.Failing != "" && pod.IP != "" && !pod.Spec.HostNetwork && pod.Spec.CallsAgent() {
				behindAgent[pod.Spec.Node] = append(behindAgent[pod.Spec.Node], pod)
			}
		}
		for node, callers := range behindAgent {
			all.Go(func() { l.agent(node, callers) })
		}
		all.Wait()
	})
}

// pod reads a pod's logs. One that is unlisted, having failed for good, becomes a fact only if they tell something.
func (l *logReading) pod(pod *facts.Pod, unlisted bool) {
	var logs []facts.Evidence
	for _, c := range logContainers(pod) {
		about := facts.Evidence{Source: facts.FromLog, Namespace: pod.Namespace, Object: podRef(pod), Container: c.Name}
		logs = append(logs, about)
		if c.Restarted {
			about.Source = facts.FromPreviousLog
			logs = append(logs, about)
		}
	}
	told, failures := make([][]facts.Evidence, len(logs)), make([]error, len(logs))
	var reads sync.WaitGroup
	for i, about := range logs {
		reads.Go(func() { told[i], failures[i] = l.read(about) })
	}
	reads.Wait()
	found := &facts.Snapshot{Evidence: slices.Concat(told...)}
	if unlisted && len(found.Evidence) > 0 {
		found.FinishedPods = []facts.Pod{*pod}
	}
	record := facts.Coverage{Kind: facts.KindLogs, Namespace: pod.Namespace, Name: pod.Name, Origin: facts.Origin{Call: getLog}}
	if at := slices.IndexFunc(failures, func(err error) bool { return err != nil }); at >= 0 {
		record = logGap("", failures[at])
	}
	l.setAside(found, record)
}

// agent keeps of the agent's log on a node only what it says of the callers.
func (l *logReading) agent(node string, callers []*facts.Pod) {
	const whose = "for the Pod Identity agent's log, "
	listed, err := l.listPodsWithin(l.ctx, query{namespace: agentNamespace, fields: "spec.nodeName=" + node})
	if err != nil {
		l.setAside(&facts.Snapshot{}, facts.Coverage{Kind: facts.KindLogs, Name: facts.AgentName, Gap: whose + Why("list pods", agentNamespace, err)})
		return
	}
	at := slices.IndexFunc(listed.Pods, func(p facts.Pod) bool { return p.Spec.IsAgent() && !p.Terminating })
	if at < 0 {
		return
	}
	agent := &listed.Pods[at]
	about := facts.Evidence{Source: facts.FromAgentLog, Namespace: agent.Namespace, Object: podRef(agent)}
	if main := slices.IndexFunc(agent.Spec.Containers, func(c facts.Container) bool { return !c.Init }); main >= 0 {
		about.Container = agent.Spec.Containers[main].Name
	}
	told, err := l.read(about)
	if err != nil {
		record := logGap(whose, err)
		record.Name = facts.AgentName
		l.setAside(&facts.Snapshot{}, record)
	}
	found := &facts.Snapshot{}
	for _, e := range told {
		// Before the pod was made, its address was another's.
		if at := slices.IndexFunc(callers, func(p *facts.Pod) bool { return p.IP == e.Host && !e.Time.Before(p.Created) }); at >= 0 {
			e.Namespace, e.Object, e.Container, e.Host = callers[at].Namespace, podRef(callers[at]), "", ""
			found.Evidence = append(found.Evidence, e)
		}
	}
	l.setAside(found)
}

// logGap names no pod and no node, so that one reason makes one record.
func logGap(prefix string, err error) facts.Coverage {
	why := "the API server could not get a log from the kubelet"
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		why = Why(getLog, "", err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		why = "a log did not come in time"
	case errors.Is(err, errLogLost):
		why = errLogLost.Error()
	case errors.Is(err, errLongLines):
		why = "the end of a log was not read, since " + err.Error()
	}
	return facts.Coverage{Kind: facts.KindLogs, Gap: prefix + why, Origin: facts.Origin{Call: getLog}}
}

// read parses the end of the log that about names.
func (l *logReading) read(about facts.Evidence) ([]facts.Evidence, error) {
	l.slots <- struct{}{}
	defer func() { <-l.slots }()
	text, err := l.tail(about, tailLines)
	// The limit keeps the start of the tail, so a shorter tail is asked for.
	if err == nil && len(text) >= mostLogBytes {
		if text, err = l.tail(about, max(1, bytes.Count(text, []byte{'\n'})/2)); err == nil && len(text) >= mostLogBytes {
			err = errLongLines
		}
	}
	// A container that has not started has no log, nor has a pod that is gone.
	if apierrors.IsBadRequest(err) || isGone(err, about.Object.Name) {
		return nil, nil
	}
	if slices.ContainsFunc(lostLog, func(opening string) bool { return bytes.HasPrefix(text, []byte(opening)) }) {
		return nil, errLogLost
	}
	about.Origin = facts.Origin{Call: getLog}
	found, unparsed := recognise.Log(bytes.NewReader(text), about, l.since)
	return found, errors.Join(err, unparsed)
}

// isGone tells a pod that is not found from a node that is not.
func isGone(err error, pod string) bool {
	status, is := errors.AsType[*apierrors.StatusError](err)
	return is && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == pod
}

// tail makes one attempt, and abandons it as send does: a kubelet that is out of reach stays so.
func (l *logReading) tail(about facts.Evidence, lines int) ([]byte, error) {
	request := l.client.request(pods, about.Namespace, about.Object.Name).SubResource("log").SetHeader("Accept", "application/json, */*").
		Param("container", about.Container).Param("previous", strconv.FormatBool(about.Source == facts.FromPreviousLog)).
		Param("timestamps", "true").Param("tailLines", strconv.Itoa(lines)).Param("limitBytes", strconv.Itoa(mostLogBytes)).MaxRetries(0)
	if !l.since.IsZero() {
		request.Param("sinceTime", l.since.UTC().Format(time.RFC3339))
	}
	type answer struct {
		text []byte
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		stream, err := request.Stream(l.ctx)
		if err != nil {
			answered <- answer{err: err}
			return
		}
		defer func() { _ = stream.Close() }()
		text, err := io.ReadAll(io.LimitReader(stream, mostLogBytes))
		answered <- answer{text, err}
	}()
	select {
	case got := <-answered:
		return got.text, got.err
	case <-l.ctx.Done():
		return nil, l.ctx.Err()
	}
}
