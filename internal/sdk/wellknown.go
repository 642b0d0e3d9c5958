package sdk

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
)

// programs are judged by their own version, which their image's tag gives.
var programs = []library{
	{name: "fluent-bit", irsa: "1.5.0", podIdentity: "3.2.10"},
}

// wellKnown maps the end of a repository's name to its program. The registry varies, and mirrors are common.
var wellKnown = map[string]string{
	"amazon/aws-cli":    CLI,
	"aws-cli/aws-cli":   CLI,
	"fluent/fluent-bit": "fluent-bit",
}

// OfWellKnown answers for an image whose tag says enough, without a pull. The package names the program itself.
func OfWellKnown(image string) ([]facts.Package, bool) {
	image, _, _ = strings.Cut(image, "@")
	colon := strings.LastIndexByte(image, ':')
	if colon < 0 {
		return nil, false
	}
	repository, tag := "/"+image[:colon], image[colon+1:]
	// A tag such as 3.2 moves.
	if numbers, known := versionNumbers(tag); !known || len(numbers) < 3 || strings.Contains(tag, "/") {
		return nil, false
	}
	for ending, name := range wellKnown {
		if strings.HasSuffix(repository, "/"+ending) {
			return []facts.Package{{Name: name, Version: tag}}, true
		}
	}
	return nil, false
}
