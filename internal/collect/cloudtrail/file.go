package cloudtrail

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/merge"
)

// Keys are the sets of keys, in lower case, that mark a file as meant for this format.
var Keys = [][]string{{"cloudtrailevent"}, {"eventsource", "useridentity"}}

// Recognises knows a trail's file, the output of lookup-events, and one entry of either.
func Recognises(doc document.Object) bool {
	entries, listed := entriesOf(doc)
	if !listed {
		return isEntry(doc.Members)
	}
	return len(entries) == 0 || isEntry(entries[0].Members())
}

// isEntry tells a record from a notification of S3, which has the same fields and one more.
func isEntry(members document.Members) bool {
	return members["CloudTrailEvent"].Is('"') ||
		members["eventSource"].Is('"') && members["eventName"].Is('"') && members["userIdentity"].Is('{') && !members["s3"].Present()
}

func entriesOf(doc document.Object) (entries []document.Value, listed bool) {
	for _, member := range []string{"Records", "Events"} {
		if list := doc.Members[member]; list.Is('[') {
			return list.Items(), true
		}
	}
	return nil, false
}

// Read reads a document that Recognises knows.
func Read(doc document.Object) (merge.Source, error) {
	entries, listed := entriesOf(doc)
	if !listed {
		entries = []document.Value{doc.Whole()}
	}
	var seen tally
	for _, entry := range entries {
		if inner := entry.Get("CloudTrailEvent"); inner.Is('"') {
			if entry.Raw = []byte(inner.Text()); !isJSON(entry.Raw) {
				return merge.Source{}, inner.Fault("CloudTrailEvent does not hold a whole record")
			}
		}
		found, bears, err := parse(entry)
		if err != nil {
			return merge.Source{}, err
		}
		if found.Origin = entry.Origin(); bears {
			seen.add(found)
		}
	}
	found := seen.snapshot(doc.Start.Origin())
	if doc.Members["NextToken"].Text() != "" {
		found.Coverage = append(found.Coverage, gap(doc.Start.Origin(), "the CloudTrail events in the input are truncated"))
	}
	return merge.SourceOf(merge.Observed, found), nil
}

func isJSON(text []byte) bool {
	value := jsontext.Value(text)
	return value.Kind() == '{' && value.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
