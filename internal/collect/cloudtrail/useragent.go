package cloudtrail

import (
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/sdk"
)

// products are the words of a user agent that carry a package's version. One that wraps another comes before it.
var products = []struct{ prefix, major, name string }{
	{"aws-cli/", "", sdk.CLI},
	{"md/Botocore#", "", sdk.Botocore},
	{"Botocore/", "", sdk.Botocore},
	{"aws-sdk-go-v2/", "", sdk.GoV2Core},
	{"aws-sdk-go/", "", sdk.GoV1},
	{"aws-sdk-java/", "1.", sdk.JavaV1},
	{"aws-sdk-java/", "2.", sdk.JavaV2},
	{"aws-sdk-nodejs/", "2.", sdk.NodeV2},
	{"aws-sdk-js/", "3.", sdk.NodeV3Client},
	{"md/aws-sdk-dotnet-core#", "", sdk.DotNet},
	{"aws-sdk-dotnet-core/", "", sdk.DotNet},
	{"aws-sdk-ruby3/", "", sdk.Ruby},
	{"aws-sdk-php/", "", sdk.PHP},
	{"object_store/", "", sdk.ObjectStore},
}

func sdkOf(userAgent string) facts.Package {
	// S3 wraps a user agent in brackets, and Hadoop joins its own with commas.
	words := strings.FieldsFunc(userAgent, func(r rune) bool { return strings.ContainsRune(" [],", r) })
	for _, product := range products {
		for _, word := range words {
			version, is := strings.CutPrefix(word, product.prefix)
			version = version[:len(version)-len(strings.TrimLeft(version, "0123456789."))]
			if is && version != "" && len(version) <= 32 && strings.HasPrefix(version, product.major) {
				return facts.Package{Name: product.name, Version: version}
			}
		}
	}
	// Rust's user agent has the version of another crate than the one that finds credentials.
	if strings.Contains(userAgent, "aws-sdk-rust/") {
		return facts.Package{Name: sdk.Rust}
	}
	return facts.Package{}
}
