package files

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
	"github.com/irsactl/irsactl/internal/snapshot"
)

// fill gives every field that is saved a value, and every list and map one entry.
func fill(v reflect.Value) {
	if v.Type() == reflect.TypeFor[time.Time]() {
		v.Set(reflect.ValueOf(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(1)
	case reflect.Pointer:
		if v.Type() != reflect.TypeFor[*facts.Snapshot]() {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, entry := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(entry)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, entry)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Tag.Get("json") != "-" {
				fill(v.Field(i))
			}
		}
	}
}

// everyFact has every field set, to values that a saved snapshot has no reason to prune or mask.
func everyFact() *facts.Snapshot {
	s := &facts.Snapshot{}
	fill(reflect.ValueOf(s).Elem())
	s.Namespace = ""
	s.Pods[0].Spec.Containers[0].EnvFrom[0].Group = ""
	s.Roles[0].Trust = "{}"
	s.Associations[0].SessionPolicy = "{}"
	s.RolePolicies[0].Inline[0].Document = `{"Statement":{"Effect":"Allow","Action":"*","Resource":"arn:aws:s3:::${aws:PrincipalTag/x}"}}`
	s.ManagedPolicies[0].Document = "{}"
	s.RoleBindings[0].Subjects = []string{"system:serviceaccounts"}
	request := &s.Resources[0].Requests[0]
	request.Role.ExternalID, request.Hops[0].ExternalID = secret.Mask, secret.Mask
	return s
}

func TestNoFieldOfTheFactsIsLost(t *testing.T) {
	// These describe the view as a whole, and come only from the one that the others are laid over.
	ofTheView := []string{"TakenAt", "Cluster", "Namespace", "Profiles", "Before"}
	for _, way := range []struct {
		name   string
		spared []string
		send   func(*facts.Snapshot) (*facts.Snapshot, error)
	}{
		{"Add", ofTheView, func(s *facts.Snapshot) (*facts.Snapshot, error) {
			sum := &facts.Snapshot{}
			sum.Add(s)
			return sum, nil
		}},
		{"the overlay", ofTheView, func(s *facts.Snapshot) (*facts.Snapshot, error) {
			var sources merge.Input
			sources.Add(merge.SourceOf(merge.Recorded, s))
			return sources.Over(nil, merge.Choice{})
		}},
		{"a saved snapshot", nil, func(s *facts.Snapshot) (*facts.Snapshot, error) {
			text, err := snapshot.Encode(s)
			if err != nil {
				return nil, err
			}
			return read(bytes.NewReader(text))
		}},
	} {
		sent, err := way.send(everyFact())
		if err != nil {
			t.Fatalf("%s: %v", way.name, err)
		}
		got, want := reflect.ValueOf(*sent), reflect.ValueOf(*everyFact())
		for i := range want.NumField() {
			name := want.Type().Field(i).Name
			if !slices.Contains(way.spared, name) && !reflect.DeepEqual(got.Field(i).Interface(), want.Field(i).Interface()) {
				t.Errorf("%s changes %s:\n got %+v\nwant %+v", way.name, name, got.Field(i), want.Field(i))
			}
		}
	}
}

func TestFormatOneIsWrittenBackAsItWas(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/snapshots/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s, err := read(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := snapshot.Encode(s); err != nil || !bytes.Equal(again, text) {
		t.Errorf("got %v:\n%s", err, again)
	}
}
