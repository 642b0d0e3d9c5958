package custom

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/recognise"
)

// IsWitness reports whether objects of the kind only tell what happened to others.
func IsWitness(apiVersion, kind string) bool {
	group, _ := kinds.SplitAPIVersion(apiVersion)
	return kind == "Event" && (group == "" || group == "events.k8s.io") || kind == kinds.Challenge.Name && group == kinds.Challenge.Group
}

// ReadWitness returns the evidence in an object of a kind that IsWitness knows.
func ReadWitness(kind string, source []byte, at facts.Origin, defaultNamespace string) []facts.Evidence {
	o := &object{origin: at, source: source, split: map[int][]member{}}
	o.root = value{in: o, raw: source}
	o.readMetadata(defaultNamespace)
	if kind == kinds.Challenge.Name {
		return readChallenge(o)
	}
	return readEvent(o)
}

// readEvent takes the field names of both of the API's forms.
func readEvent(o *object) []facts.Evidence {
	root := o.root
	about := root.key("involvedObject").or(root.key("regarding"))
	event := corev1.Event{
		Type: root.key("type").verbatim(), Reason: root.key("reason").verbatim(), Message: root.key("message").or(root.key("note")).verbatim(),
		InvolvedObject: corev1.ObjectReference{
			APIVersion: about.key("apiVersion").text(), Kind: about.key("kind").text(),
			Namespace: about.key("namespace").text(), Name: about.key("name").text(),
		},
	}
	if kind, known := kinds.Of(convert.RefOf(event.InvolvedObject.APIVersion, event.InvolvedObject.Kind, "")); known && !kind.ClusterScoped {
		event.InvolvedObject.Namespace = cmp.Or(event.InvolvedObject.Namespace, o.Namespace)
	}
	last := root.get("series.lastObservedTime").or(root.key("lastTimestamp")).or(root.key("deprecatedLastTimestamp")).
		or(root.key("eventTime")).or(root.get("metadata.creationTimestamp"))
	// A time or a count that cannot be read is as good as none.
	event.LastTimestamp.Time, _ = time.Parse(time.RFC3339, last.verbatim())
	count, _ := strconv.ParseInt(string(root.get("series.count").or(root.key("count")).or(root.key("deprecatedCount")).raw), 10, 32)
	event.Count = int32(count)
	return convert.Event(&event, o.origin)
}

func readChallenge(o *object) []facts.Evidence {
	issuer := o.spec().key("issuerRef")
	about := facts.Evidence{Source: facts.FromStatus, Namespace: o.Namespace, Origin: o.origin, Object: facts.Ref{
		Kind: cmp.Or(issuer.key("kind").text(), "Issuer"), Name: issuer.key("name").text(),
		Group: cmp.Or(issuer.key("group").text(), "cert-manager.io"),
	}}
	if about.Object.Kind == "ClusterIssuer" {
		about.Namespace = ""
	}
	if about.Object.Name == "" {
		return nil
	}
	return recognise.Message(o.root.get("status.reason").verbatim(), about)
}

// readConditions gives no time: a condition holds now, and tells only when it began.
func readConditions(o *object) []facts.Evidence {
	var found []facts.Evidence
	about := facts.Evidence{Source: facts.FromStatus, Namespace: o.Namespace, Object: o.kind.Ref(o.Name), Origin: o.origin}
	for _, condition := range boundedItems(o.root.get("status.conditions")) {
		failing := "False"
		if slices.Contains([]string{"Stalled", "FetchFailed", "Fallback"}, condition.key("type").verbatim()) {
			failing = "True"
		}
		if message := condition.key("message").verbatim(); message != "" && condition.key("status").verbatim() == failing {
			found = append(found, recognise.Message(message, about)...)
		}
	}
	// Flux repeats one message in several conditions.
	return slices.Compact(found)
}
