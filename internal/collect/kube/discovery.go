package kube

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/irsactl/irsactl/internal/kinds"
)

// A server older than 1.30 answers in the second form, which has groups and no resources.
const discoveryTypes = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"

type discoveredVersion struct {
	Version   string `json:"version"`
	Freshness string `json:"freshness"`
	Resources []struct {
		Resource string `json:"resource"`
	} `json:"resources"`
}

// servedKinds has the versions of a kind by its plural and group, and under a
// bare group those whose resources discovery did not tell.
type servedKinds map[string][]string

func (c *Client) discover(ctx context.Context) (servedKinds, error) {
	result, err := c.send(ctx, c.rest.Get().AbsPath("/apis").SetHeader("Accept", discoveryTypes))
	if err != nil {
		return nil, err
	}
	var answer struct {
		Items []struct {
			Metadata struct {
				Name string `json:"name"`
			} `json:"metadata"`
			Versions []discoveredVersion `json:"versions"`
		} `json:"items"`
		Groups []struct {
			Name     string              `json:"name"`
			Versions []discoveredVersion `json:"versions"`
		} `json:"groups"`
	}
	body, _ := result.Raw()
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, err
	}
	served := servedKinds{}
	for _, group := range answer.Items {
		served.add(group.Metadata.Name, group.Versions)
	}
	for _, group := range answer.Groups {
		served.add(group.Name, group.Versions)
	}
	return served, nil
}

func (s servedKinds) add(group string, versions []discoveredVersion) {
	for _, version := range versions {
		if len(version.Resources) == 0 || version.Freshness == "Stale" {
			s[group] = append(s[group], version.Version)
			continue
		}
		for _, served := range version.Resources {
			name := served.Resource + "." + group
			s[name] = append(s[name], version.Version)
		}
	}
}

// versionsOf returns the versions to try. Unknown ones come last, and their objects are kept as flawed.
func (s servedKinds) versionsOf(kind kinds.Kind) []string {
	served := slices.Concat(s[kind.Resource()], s[kind.Group])
	known := slices.DeleteFunc(slices.Clone(kind.Versions), func(version string) bool { return !slices.Contains(served, version) })
	return append(known, slices.DeleteFunc(served, func(version string) bool { return slices.Contains(known, version) })...)
}
