package terraform

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/helmvalues"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

func releaseOf(r *resource) helmvalues.Release {
	return helmvalues.Release{Name: r.text("name"), Namespace: cmp.Or(r.text("namespace"), "default"), Chart: r.text("chart"), Origin: r.origin()}
}

// helmRelease reads a release of provider 2 or 3, whose plans differ only in whether postrender is a list.
func (t *plan) helmRelease(r *resource, into *facts.Snapshot) {
	t.settle(r, "name", "namespace", "chart", "values", "set", "set_list", "set_sensitive")
	release := releaseOf(r)
	if readRendered(r, release.Namespace, into) {
		return
	}
	release.Layers = t.valuesLayers(r)
	for _, attribute := range []string{"set", "set_list", "set_sensitive"} {
		release.Layers = append(release.Layers, t.setLayers(r, attribute)...)
	}
	switch config := t.configOf(r.instance); {
	case !isEmpty(r.values.Get("postrender")) || r.isUnknown("postrender"):
		release.Doubt = "a post-renderer may change what release " + release.Name + " makes; give its rendered manifests too"
	case r.values.Get("set_wo_revision").Present(), config != nil && config.Expressions["set_wo"] != nil:
		release.Doubt = "release " + release.Name + " has write-only values, which no plan shows; give its rendered manifests too"
	}
	helmvalues.Read(release, into)
}

// readRendered reads the objects that the provider renders under its manifest experiment. It reports false if they are not all shown.
func readRendered(r *resource, namespace string, into *facts.Snapshot) bool {
	text := r.text("manifest")
	if !strings.HasPrefix(text, "{") || strings.Contains(text, "(sensitive value") || !jsontext.Value(text).IsValid() {
		return false
	}
	document.Value{Raw: []byte(text)}.Children(func(_ string, object document.Value) {
		manifest.Reader{Namespace: namespace}.ReadEmbedded(object.Raw, r.origin("manifest"), into)
	})
	return true
}

func unknownValues(r *resource, attribute string) string {
	return "they are not known until apply" + r.cause(attribute)
}

// listEntry is an item of a list, as a report may show it and with its sensitive text.
type listEntry struct {
	block
	unmasked document.Value
	origin   facts.Origin
}

func (t *plan) entriesOf(r *resource, attribute string) []listEntry {
	var entries []listEntry
	unmasked := t.secretValue(r, attribute).Items()
	for i, item := range (block{r.values, r.unknown}).member(attribute).items() {
		entry := listEntry{item, item.values, r.origin(attribute)}
		if i < len(unmasked) {
			entry.unmasked = unmasked[i]
		}
		entries = append(entries, entry)
	}
	return entries
}

func (t *plan) valuesLayers(r *resource) []helmvalues.Layer {
	if r.isUnknown("values") {
		return []helmvalues.Layer{helmvalues.Unseen(unknownValues(r, "values"), r.origin("values"))}
	}
	var layers []helmvalues.Layer
	for _, entry := range t.entriesOf(r, "values") {
		if entry.isUnknown() {
			layers = append(layers, helmvalues.Unseen(unknownValues(r, "values"), entry.origin))
		} else {
			layers = append(layers, helmvalues.Text(entry.unmasked.Text(), entry.origin, entry.values.Text() == secret.Mask))
		}
	}
	return layers
}

func (t *plan) setLayers(r *resource, attribute string) []helmvalues.Layer {
	if r.isUnknown(attribute) {
		return []helmvalues.Layer{helmvalues.Unseen(unknownValues(r, attribute), r.origin(attribute))}
	}
	entries := t.entriesOf(r, attribute)
	var layers []helmvalues.Layer
	for _, entry := range entries {
		set := helmvalues.Set{
			Name: entry.unmasked.Get("name").Text(), Value: entry.unmasked.Get("value").Text(), Type: helmvalues.SetType(entry.text("type")),
			Secret: attribute == "set_sensitive" || strings.Contains(string(entry.values.Get("value").Raw), secret.Mask), Origin: entry.origin,
		}
		switch {
		case entry.isUnknown(), entry.member("name").isUnknown():
			set.Name = facts.AfterApply
		case entry.member("value").isUnknown():
			set.Value, set.Secret = facts.AfterApply, false
		case attribute == "set_list":
			set.Value, set.Type = helmvalues.List(entry.member("value").texts()), helmvalues.Typed
		}
		layers = append(layers, set.Layer())
	}
	return layers
}
