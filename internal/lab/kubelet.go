package lab

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/facts"
)

// Log is what a pod's containers printed. A line that starts with an RFC 3339
// time and a space was printed then, and any other just now.
type Log struct {
	Current, Previous string
	// Container, if set, is the only one that printed it.
	Container string
	// PreviousLost is whether the node has cleaned up the container before this one.
	PreviousLost bool
}

// SetLog gives a pod a log.
func (w *World) SetLog(pod *corev1.Pod, log Log) {
	if w.Logs == nil {
		w.Logs = map[facts.Key]Log{}
	}
	w.Logs[facts.Key{Namespace: pod.Namespace, Name: pod.Name}] = log
}

// LoadWorld is Load, with the setup's logs served if it has any.
func (k *Kube) LoadWorld(ctx context.Context, w *World) error {
	if err := k.Load(ctx, w.Objects); err != nil || w.Logs == nil {
		return err
	}
	return k.ServeLogs(ctx, w.Logs)
}

// ServeLogs stands in for the kubelet of every node, until the next Load. Without it, no
// node has an address. The log under the zero key is that of every other pod.
func (k *Kube) ServeLogs(ctx context.Context, logs map[facts.Key]Log) error {
	k.stopKubelet()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		serveLog(w, r, cmp.Or(logs[facts.Key{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}], logs[facts.Key{}]))
	})
	k.kubelet = httptest.NewTLSServer(routes)
	address := k.kubelet.Listener.Addr().(*net.TCPAddr)
	var nodes corev1.NodeList
	err := k.List(ctx, &nodes)
	for i := range nodes.Items {
		node := &nodes.Items[i]
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}}
		node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port)
		err = cmp.Or(err, k.Status().Update(ctx, node))
	}
	return err
}

func (k *Kube) stopKubelet() {
	if k.kubelet != nil {
		k.kubelet.Close()
		k.kubelet = nil
	}
}

// Stop ends the servers.
func (k *Kube) Stop() error {
	k.stopKubelet()
	return k.Environment.Stop()
}

// serveLog applies the options in the kubelet's order: the tail, the time, and then the limit.
func serveLog(w http.ResponseWriter, r *http.Request, log Log) {
	options, text := r.URL.Query(), log.Current
	if log.Container != "" && log.Container != r.PathValue("container") {
		log, text = Log{}, ""
	}
	if options.Get("previous") == "true" {
		if log.PreviousLost {
			_, _ = io.WriteString(w, "unable to retrieve container logs for containerd://0123")
			return
		}
		if text = log.Previous; text == "" {
			http.Error(w, "previous terminated container not found", http.StatusBadRequest)
			return
		}
	}
	lines := slices.Collect(strings.Lines(text))
	if tail, err := strconv.Atoi(options.Get("tailLines")); err == nil {
		lines = lines[max(0, len(lines)-tail):]
	}
	since, _ := time.Parse(time.RFC3339, options.Get("sinceTime"))
	var out strings.Builder
	for _, line := range lines {
		first, rest, _ := strings.Cut(line, " ")
		printed, err := time.Parse(time.RFC3339, first)
		if err != nil {
			printed, rest = time.Now(), line
		}
		if printed.Before(since) {
			continue
		}
		if options.Get("timestamps") == "true" {
			out.WriteString(printed.UTC().Format("2006-01-02T15:04:05.000000000Z "))
		}
		out.WriteString(rest)
	}
	text = out.String()
	if limit, err := strconv.Atoi(options.Get("limitBytes")); err == nil {
		text = text[:min(len(text), limit)]
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, text)
}
