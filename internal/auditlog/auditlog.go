// Package auditlog finds, in Kubernetes audit events, the clients that call the API
// server with a token that they should have refreshed.
package auditlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	annotation = "authentication.k8s.io/stale-token"
	podExtra   = "authentication.kubernetes.io/pod-name"
	// marker is in every event that matters, however its JSON is escaped.
	marker = "seconds after warning threshold"
)

// Query is the CloudWatch Logs Insights query. It returns a row for each client.
const Query = `filter @logStream like /kube-apiserver-audit/ and @message like /seconds after warning threshold/
| parse @message /"authentication.k8s.io\/stale-token":"subject: (?<subject>[^,]+), seconds after warning threshold: (?<elapsed>\d+)/
| parse @message /"authentication.kubernetes.io\/pod-name":\["(?<pod>[^"]+)"/
| stats latest(elapsed) as elapsedSeconds, latest(requestReceivedTimestamp) as lastSeen, count(*) as requests by subject, pod, userAgent`

// Client is one program in one pod, as of its newest event.
type Client struct {
	Subject   string `json:"subject"`
	Pod       string `json:"pod"`
	UserAgent string `json:"userAgent"`
	// ElapsedSeconds counts from when the token should have been refreshed.
	ElapsedSeconds int64     `json:"elapsedSeconds"`
	LastSeen       time.Time `json:"lastSeen,omitzero"`
	Requests       int64     `json:"requests"`
}

type clientKey struct{ subject, pod, userAgent string }

// Tally gathers events. Its memory grows with the clients, not with the log.
type Tally struct {
	clients map[clientKey]Client
	// sawEvent and sawOther are whether the file in hand has an audit event, and a line of another log.
	sawEvent, sawOther bool
}

// maxClients bounds the memory that a log can take. A Logs Insights query returns no more.
const maxClients = 100_000

var errTooManyClients = fmt.Errorf("the log has more than the limit of %d clients with stale tokens", maxClients)

func (t *Tally) add(next Client) error {
	t.sawEvent = true
	if t.clients == nil {
		t.clients = map[clientKey]Client{}
	}
	key := clientKey{next.Subject, next.Pod, next.UserAgent}
	known, seen := t.clients[key]
	if !seen && len(t.clients) == maxClients {
		return errTooManyClients
	}
	requests := known.Requests + next.Requests
	if !seen || cmp.Or(next.LastSeen.Compare(known.LastSeen), cmp.Compare(next.ElapsedSeconds, known.ElapsedSeconds)) > 0 {
		known = next
	}
	known.Requests = requests
	t.clients[key] = known
	return nil
}

// Clients returns the clients, the one with the oldest token first.
func (t *Tally) Clients() []Client {
	return slices.SortedFunc(maps.Values(t.clients), func(a, b Client) int {
		return cmp.Or(cmp.Compare(b.ElapsedSeconds, a.ElapsedSeconds), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.UserAgent, b.UserAgent))
	})
}

// record is an audit event, or what CloudWatch Logs or a log shipper wraps one in.
type record struct {
	ID   string `json:"auditID"`
	User struct {
		Extra struct {
			Pod []string `json:"authentication.kubernetes.io/pod-name"`
		} `json:"extra"`
	} `json:"user"`
	UserAgent   string `json:"userAgent"`
	Received    string `json:"requestReceivedTimestamp"`
	Annotations struct {
		Stale string `json:"authentication.k8s.io/stale-token"`
	} `json:"annotations"`
}

var (
	errAnnotation = errors.New("a stale-token annotation does not read `subject: NAME, " + marker + ": NUMBER`")
	errEvent      = errors.New("an audit event is cut off, or is not valid JSON")
	lenient       = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// maxWrappers is more envelopes than any pipeline puts round an event.
const maxWrappers = 6

func (t *Tally) addEvent(text []byte) error { return t.addWrapped(text, 0) }

func (t *Tally) addWrapped(text []byte, wrappers int) error {
	var event record
	if json.Unmarshal(text, &event, lenient) != nil {
		return errEvent
	}
	switch {
	case event.Annotations.Stale != "":
		client := Client{UserAgent: event.UserAgent, LastSeen: parseTime(event.Received), Requests: 1}
		if pods := event.User.Extra.Pod; len(pods) > 0 {
			client.Pod = pods[0]
		}
		return t.addAnnotated(client, event.Annotations.Stale)
	case event.ID != "" || event.Received != "":
		t.sawEvent = true
		// The words stand elsewhere in the event, such as in a ConfigMap that it carries.
		return nil
	}
	var members map[string]jsontext.Value
	if wrappers == maxWrappers || json.Unmarshal(text, &members, lenient) != nil {
		return errEvent
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if inner := members[name]; bytes.Contains(inner, []byte(marker)) {
			return t.addWrapped(unquoted(inner), wrappers+1)
		}
	}
	return nil
}

func (t *Tally) addAnnotated(client Client, text string) error {
	subject, seconds, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "subject: "), ", "+marker+": ")
	// AWS's example ends in a full stop, which the API server does not write.
	elapsed, err := strconv.ParseInt(strings.TrimSuffix(seconds, "."), 10, 40)
	if err != nil {
		return errAnnotation
	}
	client.Subject, client.ElapsedSeconds = subject, elapsed
	return t.add(client)
}

// errColumns is a row from a query whose columns say nothing of tokens.
var errColumns = errors.New("the row has neither @message, nor a subject and elapsedSeconds")

// AddRow takes one row of a Logs Insights result: of Query, of a query for whole
// messages, or of one that shows the annotation as a column.
func (t *Tally) AddRow(fields map[string]string) error {
	row := make(map[string]string, len(fields))
	for name, value := range fields {
		row[strings.ToLower(strings.Trim(name, " `"))] = strings.TrimSpace(value)
	}
	client := Client{
		Subject: row["subject"], Pod: cmp.Or(row["pod"], row["user.extra."+podExtra+".0"]), UserAgent: row["useragent"],
		LastSeen: parseTime(cmp.Or(row["lastseen"], row["requestreceivedtimestamp"], row["@timestamp"])), Requests: 1,
	}
	message, hasMessage := row["@message"]
	if !hasMessage {
		message, hasMessage = row["message"]
	}
	stale, hasStale := row["annotations."+annotation]
	elapsed := cmp.Or(row["elapsedseconds"], row["elapsedtime"])
	switch {
	case strings.Contains(message, marker):
		return t.addEvent([]byte(message))
	case stale != "":
		return t.addAnnotated(client, stale)
	case client.Subject != "" && !strings.Contains(client.Subject, ":"):
		return errors.New("the subject is not a Kubernetes user such as system:serviceaccount:NAMESPACE:NAME")
	case client.Subject != "" && elapsed != "":
		// The last parse of AWS's own example query takes the rest of the event along.
		elapsed, _, _ = strings.Cut(elapsed, `"`)
		seconds, err := strconv.ParseFloat(elapsed, 64)
		if err != nil || !(seconds >= 0 && seconds < 1e12) {
			return errors.New("the elapsed seconds are not a plain number")
		}
		if requests, err := strconv.ParseInt(row["requests"], 10, 40); err == nil {
			client.Requests = requests
		}
		client.ElapsedSeconds = int64(seconds)
		return t.add(client)
	case !hasMessage && !hasStale:
		return errColumns
	case hasStale, isEvent([]byte(message)):
		t.sawEvent = true
	default:
		t.sawOther = true
	}
	return nil
}

// parseTime reads an audit event's time or Logs Insights', and is zero for others.
func parseTime(text string) time.Time {
	parsed, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		parsed, _ = time.Parse(time.DateTime, text)
	}
	return parsed.UTC()
}

func isEvent(text []byte) bool {
	return bytes.Contains(text, []byte("auditID")) || bytes.Contains(text, []byte("requestURI"))
}
