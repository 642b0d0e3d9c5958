package tffunc

import (
	"crypto/md5"  //nolint:gosec // Terraform's md5 function
	"crypto/sha1" //nolint:gosec // Terraform's sha1 function
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/irsactl/irsactl/internal/input"
)

// replace takes a pattern between slashes for a regular expression.
func replace() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		text, old, replacement := args[0].AsString(), args[1].AsString(), args[2].AsString()
		if len(old) < 2 || old[0] != '/' || old[len(old)-1] != '/' {
			if strings.Count(text, old)*len(replacement) > maxText {
				return cty.DynamicVal, nil
			}
			return cty.StringVal(strings.ReplaceAll(text, old, replacement)), nil
		}
		pattern, err := regexp.Compile(old[1 : len(old)-1])
		if err != nil {
			return cty.NilVal, err
		}
		if len(pattern.FindAllStringIndex(text, -1))*len(replacement)+strings.Count(replacement, "$")*len(text) > maxText {
			return cty.DynamicVal, nil
		}
		return cty.StringVal(pattern.ReplaceAllString(text, replacement)), nil
	}, cty.String, cty.String, cty.String)
}

func startsWith() function.Function {
	return hasAtEnd(strings.HasPrefix, func(text string) string {
		prefix, _ := certainEnds(text)
		return prefix
	})
}

func endsWith() function.Function {
	return hasAtEnd(strings.HasSuffix, func(text string) string {
		_, suffix := certainEnds(text)
		return suffix
	})
}

func hasAtEnd(has func(text, end string) bool, certainEnd func(string) string) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		text, end := args[0].AsString(), args[1].AsString()
		ours, theirs := certainEnd(text), certainEnd(end)
		switch {
		case areSettled(args):
			return cty.BoolVal(has(text, end)), nil
		case !isUnsettled(end) && has(ours, end), isUnsettled(end) && areWhole(args) && has(text, end):
			return cty.True, nil
		case !has(ours, theirs) && !has(theirs, ours):
			return cty.False, nil
		}
		return cty.UnknownVal(cty.Bool), nil
	}, cty.String, cty.String)
}

func ofText(change func(string) string) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) { return cty.StringVal(change(args[0].AsString())), nil }, cty.String)
}

func digest(newHash func() hash.Hash, encode func([]byte) string) function.Function {
	return ofText(func(text string) string {
		sum := newHash()
		sum.Write([]byte(text))
		return encode(sum.Sum(nil))
	})
}

func encodings() table {
	toBase64 := base64.StdEncoding.EncodeToString
	return table{
		"basename": ofText(path.Base), "dirname": ofText(path.Dir), "urlencode": ofText(url.QueryEscape),
		"md5": digest(md5.New, hex.EncodeToString), "sha1": digest(sha1.New, hex.EncodeToString),
		"sha256": digest(sha256.New, hex.EncodeToString), "sha512": digest(sha512.New, hex.EncodeToString),
		"base64sha256": digest(sha256.New, toBase64), "base64sha512": digest(sha512.New, toBase64),
		"base64encode": ofText(func(text string) string { return toBase64([]byte(text)) }),
		"base64decode": define(func(args []cty.Value) (cty.Value, error) {
			decoded, err := base64.StdEncoding.DecodeString(args[0].AsString())
			if err != nil || !utf8.Valid(decoded) {
				return cty.NilVal, errors.New("the argument is not UTF-8 text in base64")
			}
			return cty.StringVal(string(decoded)), nil
		}, cty.String),
	}
}

var yamlAlias = input.Pattern(`(?m)(^|[\s\[{,:])\*[\w-]`)

// maxAliases keeps small what aliases of aliases can multiply a document by.
const maxAliases = 24

func yamlDecode() function.Function {
	return limited(ctyyaml.YAMLDecodeFunc, func(args []cty.Value) bool {
		text, _ := textOf(args[0])
		return documentFits(args) && len(yamlAlias().FindAllStringIndex(text, maxAliases+1)) <= maxAliases
	})
}

func arnParse() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		parsed, err := arn.Parse(args[0].AsString())
		return cty.ObjectVal(map[string]cty.Value{
			"partition": cty.StringVal(parsed.Partition), "service": cty.StringVal(parsed.Service), "region": cty.StringVal(parsed.Region),
			"account_id": cty.StringVal(parsed.AccountID), "resource": cty.StringVal(parsed.Resource),
		}), err
	}, cty.String)
}

func arnBuild() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		return cty.StringVal(arn.ARN{
			Partition: args[0].AsString(), Service: args[1].AsString(), Region: args[2].AsString(),
			AccountID: args[3].AsString(), Resource: args[4].AsString(),
		}.String()), nil
	}, cty.String, cty.String, cty.String, cty.String, cty.String)
}

func trimRolePath() function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		role, err := arn.Parse(args[0].AsString())
		if err != nil || role.Service != "iam" || role.Region != "" || !strings.HasPrefix(role.Resource, "role/") {
			return cty.NilVal, errors.New("the argument is not the ARN of an IAM role")
		}
		role.Resource = "role/" + path.Base(role.Resource)
		return cty.StringVal(role.String()), nil
	}, cty.String)
}
