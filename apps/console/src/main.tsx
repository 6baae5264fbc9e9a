import { render } from 'preact';
import { LocationProvider } from 'preact-iso/router';
import { App } from './app.tsx';
import { BASE } from './paths.ts';

render(
  <LocationProvider scope={BASE}>
    <App />
  </LocationProvider>,
  document.body,
);
