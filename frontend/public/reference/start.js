/* global window */

// The Content-Security-Policy demands trusted types. Swagger UI sanitises the HTML that it makes of our descriptions.
window.trustedTypes?.createPolicy("default", { createHTML: (html) => html });

window.SwaggerUIBundle({
  url: "/api/openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
});
